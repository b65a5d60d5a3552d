/* Gives a node all that its status can tell of: a name, a redirect, a spell of congestion that is
 * over, a port that nobody reads, and a datagram that waits. Then it sleeps.
 *
 *   rdsd-idle-client OWN_ADDR DEAD_ADDR
 */
#include <rdsd/rds.h>

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 3)
    return 2;
  const struct sockaddr_in own_name = {AF_INET, htons(4000), {inet_addr(argv[1])}, {0}};
  const struct sockaddr_in dead_name = {AF_INET, htons(4000), {inet_addr(argv[2])}, {0}};
  const struct sockaddr_in other_name = {AF_INET, htons(4001), own_name.sin_addr, {0}};
  const struct sockaddr* own = (const struct sockaddr*)&own_name;
  const struct sockaddr* dead = (const struct sockaddr*)&dead_name;
  const struct sockaddr* other = (const struct sockaddr*)&other_name;
  const socklen_t length = sizeof own_name;
  const struct rds_name_options plain = {.metadata = "v2", .metadata_size = 2};
  const struct rds_name_options moved = {
      .redirect_host = dead, .redirect_host_length = length, .redirect_name = "orders"};
  static char large[5000];
  const int room = 4096;

  const int fd = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
  const int reader = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
  if (rds_setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof room) < 0 ||
      rds_setsockopt(reader, SOL_SOCKET, SO_RCVBUF, &room, sizeof room) < 0 ||
      rds_bind(fd, own, length) < 0 || rds_bind(reader, other, length) < 0 ||
      rds_sendto(fd, large, sizeof large, 0, other, length) < 0 || rds_flush(fd, -1) < 0 ||
      rds_recv(reader, large, sizeof large, 0) < 0 || rds_sendto(fd, "", 0, 0, dead, length) < 0 ||
      rds_register_name(fd, "orders", &plain) < 0 || rds_register_name(fd, "moved", &moved) < 0) {
    fprintf(stderr, "%s\n", rds_last_error());
    return 1;
  }
  pause();
  return 0;
}
