/* Two nodes inside one program, with no daemon: one on a thread of its own, one on the caller's.
 *
 *   rds-embedded ADDR OTHER_ADDR
 */
#include <rdsd/embedded.h>

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int has_worked) {
  if (!has_worked) {
    fprintf(stderr, "%s\n", rds_last_error());
    exit(1);
  }
}

static struct rds_node* start_node(const char* address, int flags) {
  /* Otherwise the node that stops last would warn that its link is lost. */
  const char* const options[] = {"--address", address, "--log-level", "error", NULL};
  struct rds_node* node = rds_node_start(options, flags);
  require(node != NULL);
  return node;
}

static int bound_socket(struct rds_node* node, const struct sockaddr_in* name) {
  const int fd = rds_node_socket(node, 0);
  require(fd >= 0 && rds_bind(fd, (const struct sockaddr*)name, sizeof *name) == 0);
  return fd;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: rds-embedded ADDR OTHER_ADDR\n", stderr);
    return 2;
  }
  struct rds_node* near = start_node(argv[1], RDSD_NODE_DRIVEN);
  struct rds_node* far = start_node(argv[2], 0);
  const struct sockaddr_in from = {AF_INET, 0, {inet_addr(argv[1])}, {0}};
  const struct sockaddr_in to = {AF_INET, htons(4000), {inet_addr(argv[2])}, {0}};
  const int sender = bound_socket(near, &from);
  const int receiver = bound_socket(far, &to);

  require(rds_sendto(sender, "hello", 5, 0, (const struct sockaddr*)&to, sizeof to) >= 0);
  /* A driven node works while a call on one of its own sockets waits, as this flush does. */
  require(rds_flush(sender, 30000) == 0);
  char text[16] = "";
  require(rds_recv(receiver, text, sizeof text - 1, 0) >= 0);
  puts(text);

  rds_close(sender);
  rds_close(receiver);
  rds_node_stop(near);
  rds_node_stop(far);
  return 0;
}
