/* Two nodes inside one program, with no daemon: one on a thread of its own, one on the caller's. */
#include <rdsd/embedded.h>

#include <arpa/inet.h>
#include <stdio.h>

static int bound_socket(struct rds_node* node, const struct sockaddr_in* name) {
  int fd = node == NULL ? -1 : rds_node_socket(node, 0);
  return fd < 0 || rds_bind(fd, (const struct sockaddr*)name, sizeof *name) < 0 ? -1 : fd;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("Usage: rds-embedded ADDR OTHER_ADDR\n", stderr);
    return 2;
  }
  const char* const near_options[] = {"--address", argv[1], NULL};
  const char* const far_options[] = {"--address", argv[2], NULL};
  struct sockaddr_in from = {AF_INET, 0, {inet_addr(argv[1])}, {0}};
  struct sockaddr_in to = {AF_INET, htons(4000), {inet_addr(argv[2])}, {0}};
  struct rds_node* near = rds_node_start(near_options, RDSD_NODE_DRIVEN);
  struct rds_node* far = rds_node_start(far_options, 0);
  int sender = bound_socket(near, &from);
  int receiver = bound_socket(far, &to);
  char text[16] = "";
  /* A driven node works while a call waits, as this flush does. */
  int failed = sender < 0 || receiver < 0 ||
               rds_sendto(sender, "hello", 5, 0, (struct sockaddr*)&to, sizeof to) < 0 ||
               rds_flush(sender, 30000) < 0 || rds_recv(receiver, text, sizeof text - 1, 0) < 0;
  puts(failed ? rds_last_error() : text);
  rds_node_stop(near);
  rds_node_stop(far);
  return failed;
}
