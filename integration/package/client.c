/* Sends a datagram to itself at the given IPv4 address, and prints what arrives. */
#include <rdsd/rds.h>

#include <arpa/inet.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2)
    return 2;
  struct sockaddr_in self = {AF_INET, 0, {inet_addr(argv[1])}, {0}};
  struct sockaddr* name = (struct sockaddr*)&self;
  socklen_t length = sizeof self;
  char text[16] = "";
  int fd = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
  int failed = fd < 0 || rds_bind(fd, name, length) < 0 || rds_getsockname(fd, name, &length) < 0 ||
               rds_sendto(fd, "hello", 5, 0, name, length) < 0 || rds_flush(fd, 30000) < 0 ||
               rds_recv(fd, text, sizeof text - 1, 0) < 0;
  puts(failed ? rds_last_error() : text);
  return failed;
}
