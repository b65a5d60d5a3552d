/* Making sockets, and giving them names. */
#include "observe.h"

#include <sys/stat.h>

void observe_creating(void) {
  see_call("a datagram socket", socket(AF_RDS, SOCK_DGRAM, 0));
  see_call("a stream socket", socket(AF_RDS, SOCK_STREAM, 0));
  see_call("protocol 1", socket(AF_RDS, SOCK_SEQPACKET, 1));
  see_call("an unknown flag", socket(AF_RDS, SOCK_SEQPACKET | 0x100, 0));
  int pair[2];
  see_call("socketpair", socketpair(AF_RDS, SOCK_SEQPACKET, 0, pair));

  const int lowest = (int)must(dup(STDOUT_FILENO), "duplicate");
  close(lowest);
  const int fd = new_socket();
  see_fact("it has the lowest free number", fd == lowest);
  see_fact("the next has the one after", new_socket() == lowest + 1);
  see_call("F_GETFD", fcntl(fd, F_GETFD));
  see("F_GETFL", "%#x", (unsigned)fcntl(fd, F_GETFL));
  const int flagged = socket(AF_RDS, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  see_call("F_GETFD with SOCK_CLOEXEC", fcntl(flagged, F_GETFD));
  see("F_GETFL with SOCK_NONBLOCK", "%#x", (unsigned)fcntl(flagged, F_GETFL));
  struct stat status;
  see_fact("fstat says socket", fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode));

  see_call("listen", listen(fd, 1));
  see_call("accept", accept(fd, NULL, NULL));
  see_call("accept4", accept4(fd, NULL, NULL, SOCK_CLOEXEC));
  see_call("shutdown", shutdown(fd, SHUT_RDWR));
  see_call("close", close(fd));
  see_call("close again", close(fd));
  see_call("receive after close", receive_now(fd));
}

static void see_fresh_bind(const char* what, struct address where) {
  const int fd = new_socket();
  see_call(what, bind_to(fd, where));
  close(fd);
}

static struct address with_family(struct address where, sa_family_t family) {
  where.any.sa_family = family;
  return where;
}

static struct address with_length(struct address where, socklen_t length) {
  where.length = length;
  return where;
}

void observe_binding(void) {
  const char* const odd[] = {
      "0.0.0.0", "255.255.255.255", "224.0.0.1", "::",        "ff02::1",   "::ffff:0.0.0.0",
      "fe80::1", hosts.far,         hosts.far6,  "127.0.0.1", "127.1.2.3", "::1"};
  for (size_t i = 0; i < COUNT(odd); ++i)
    see_fresh_bind(odd[i], address_of(odd[i], 0));
  const struct address wanted = address_of(hosts.near, 4000);
  see_fresh_bind("family AF_RDS", with_family(wanted, AF_RDS));
  see_fresh_bind("family AF_UNSPEC", with_family(wanted, AF_UNSPEC));
  see_fresh_bind("length 0", with_length(wanted, 0));
  see_fresh_bind("length 15", with_length(wanted, 15));
  see_fresh_bind("length 28 for IPv4", with_length(wanted, 28));
  see_fresh_bind("length 24 for IPv6", with_length(address_of(hosts.near6, 0), 24));
  see_fresh_bind("port 1", address_of(hosts.near, 1));
  see_fresh_bind("port 2", address_of(hosts.near, 2));

  const int fd = new_socket();
  struct address name = name_of(fd);
  see("the name before", "family %d, length %u", name.any.sa_family, name.length);
  see_call("a free port", bind_to(fd, wanted));
  see_fact("the name is that", same_address(name_of(fd), wanted));
  see_call("a second time", bind_to(fd, address_of(hosts.near, 4001)));
  const int rival = new_socket();
  see_call("SO_REUSEADDR", set_int(rival, SOL_SOCKET, SO_REUSEADDR, 1));
  see_call("a port in use", bind_to(rival, wanted));
  see_call("the same, mapped", bind_to(rival, address_of("::ffff:192.0.2.1", 4000)));
  see_fresh_bind("that port on another address", address_of("127.0.0.1", 4000));
  close(fd);
  see_call("the port once closed", bind_to(rival, address_of("::ffff:192.0.2.1", 4000)));
  see_fact("a mapped name is IPv4", same_address(name_of(rival), wanted));

  see_fact("port 0 picks one", port_of(name_of(socket_at(hosts.near))) > 1);
  name = name_of(socket_at(hosts.near6));
  see_fact("an IPv6 name", same_address(name, address_of(hosts.near6, port_of(name))));
  memset(&name, 0, sizeof name);
  name.length = 4;
  see_call("getsockname into 4 bytes", getsockname(rival, &name.any, &name.length));
  see("that name", "length %u, port %d, address %u", name.length, port_of(name),
      name.v4.sin_addr.s_addr);
  name.length = (socklen_t)-1;
  see_call("getsockname with a negative length", getsockname(rival, &name.any, &name.length));
}

void observe_connecting(void) {
  const int fd = new_socket();
  const char* const odd[] = {
      "0.0.0.0", "255.255.255.255", "224.0.0.1", "::", "ff02::1", "::ffff:0.0.0.0", "fe80::1"};
  for (size_t i = 0; i < COUNT(odd); ++i)
    see_call(odd[i], connect_to(fd, address_of(odd[i], 4000)));
  const int first = far_socket_at(hosts.far);
  const int second = far_socket_at(hosts.far);
  const struct address to = name_of(first);
  see_call("family AF_UNSPEC", connect_to(fd, with_family(to, AF_UNSPEC)));
  see_call("length 1", connect_to(fd, with_length(to, 1)));
  see_call("length 15", connect_to(fd, with_length(to, 15)));

  struct address peer = {.length = sizeof peer.v6};
  see_call("getpeername before", getpeername(fd, &peer.any, &peer.length));
  see_call("before bind", connect_to(fd, to));
  see_fact("the name is then the wildcard", same_address(name_of(fd), address_of("0.0.0.0", 0)));
  see_call("getpeername", getpeername(fd, &peer.any, &peer.length));
  see_fact("the peer is that", same_address(peer, to));
  see_call("send while unbound", send(fd, "early", 5, 0));

  must(bind_to(fd, address_of(hosts.near, 0)), "bind");
  see_call("send", send(fd, "default", 7, 0));
  see_next("the peer gets", first);
  send_text(fd, "named", name_of(second));
  see_next("a name overrides the peer", second);
  send_text(second, "stranger", name_of(fd));
  see_next("others can still send", fd);
  see_call("again", connect_to(fd, name_of(second)));
  must(send(fd, "moved", 5, 0), "send");
  see_next("the new peer gets", second);
}
