/* Sends each datagram back to where it came from. One socket serves all clients, so it must never
 * wait for one of them: a client that does not take its echoes loses some, and no other notices.
 *
 *   rds-echo ADDR PORT
 */
#include <rdsd/rds.h>

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without a deadline, the echoes for a node that never comes back would be kept for ever. */
static ssize_t send_with_deadline(int fd, struct iovec payload, struct sockaddr_in to,
                                  uint64_t deadline_ms) {
  union {
    char bytes[CMSG_SPACE(sizeof deadline_ms)];
    size_t alignment;
  } control = {{0}};
  struct msghdr message = {.msg_name = &to,
                           .msg_namelen = sizeof to,
                           .msg_iov = &payload,
                           .msg_iovlen = 1,
                           .msg_control = control.bytes,
                           .msg_controllen = sizeof control.bytes};
  struct cmsghdr* deadline = CMSG_FIRSTHDR(&message);
  deadline->cmsg_level = SOL_RDS;
  deadline->cmsg_type = RDSD_CMSG_DEADLINE_MS;
  deadline->cmsg_len = CMSG_LEN(sizeof deadline_ms);
  memcpy(CMSG_DATA(deadline), &deadline_ms, sizeof deadline_ms);
  return rds_sendmsg(fd, &message, MSG_DONTWAIT);
}

static int fail(void) {
  fprintf(stderr, "%s\n", rds_last_error());
  return 1;
}

int main(int argc, char** argv) {
  static char buffer[RDSD_MAX_DATAGRAM];
  struct sockaddr_in own = {.sin_family = AF_INET};
  char* end = NULL;
  const unsigned long port = argc == 3 ? strtoul(argv[2], &end, 10) : 0;
  if (port == 0 || port > 65535 || *end != '\0' ||
      inet_pton(AF_INET, argv[1], &own.sin_addr) != 1) {
    fputs("usage: rds-echo ADDR PORT\n", stderr);
    return 2;
  }
  own.sin_port = htons((uint16_t)port);

  const int room = sizeof buffer; /* A datagram must fit the send buffer. */
  const int fd = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
  if (fd < 0 || rds_setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof room) < 0 ||
      rds_bind(fd, (struct sockaddr*)&own, sizeof own) < 0)
    return fail();

  for (;;) {
    struct sockaddr_in client;
    socklen_t length = sizeof client;
    const ssize_t size =
        rds_recvfrom(fd, buffer, sizeof buffer, 0, (struct sockaddr*)&client, &length);
    if (size < 0) /* 0 is an empty datagram. A restart of the daemon is no error. */
      return fail();
    if (send_with_deadline(fd, (struct iovec){buffer, (size_t)size}, client, 30000) >= 0)
      continue;
    if (errno != EAGAIN && errno != ENOBUFS)
      return fail();
    fprintf(stderr, "dropped an echo: %s\n", rds_last_error());
  }
}
