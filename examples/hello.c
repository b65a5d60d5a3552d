#include <arpa/inet.h>
#include <rdsd/rds.h>
#include <stdio.h>

int main(void) {
  struct sockaddr_in from = {AF_INET, 0, {inet_addr("127.0.0.1")}, {0}};
  struct sockaddr_in to = {AF_INET, htons(4000), {inet_addr("127.0.0.2")}, {0}};
  int fd = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
  int failed = fd < 0 || rds_bind(fd, (struct sockaddr*)&from, sizeof from) < 0 ||
               rds_sendto(fd, "hello", 5, 0, (struct sockaddr*)&to, sizeof to) < 0 ||
               rds_flush(fd, 30000) < 0;
  puts(failed ? rds_last_error() : "acknowledged");
  return failed;
}
