/* RDS_INFO_*. Each list has others' entries too, so only this topic's own are shown. */
#include "observe.h"

#include <sys/stat.h>

static int asker;

/* Fills `room`, and returns how many entries of `size` bytes it has. */
static size_t fetch(int option, size_t size) {
  socklen_t length = sizeof room;
  must(getsockopt(asker, SOL_RDS, option, room, &length), "get a list");
  return length / size;
}

static void see_sizes(void) {
  for (int option = RDS_INFO_FIRST; option <= RDS_INFO_LAST + 1; ++option) {
    char what[40];
    sprintf(what, "the size of an entry of %d", option);
    socklen_t length = sizeof room;
    see_call(what, getsockopt(asker, SOL_RDS, option, room, &length));
  }
  socklen_t needed = 0;
  see_call("no room", getsockopt(asker, SOL_RDS, RDS_INFO_COUNTERS, NULL, &needed));
  socklen_t length = needed - 1;
  see_call("a byte too little", getsockopt(asker, SOL_RDS, RDS_INFO_COUNTERS, room, &length));
  see_fact("both say what is needed", length == needed && needed % 40 == 0);
  see_call("just enough", getsockopt(asker, SOL_RDS, RDS_INFO_COUNTERS, room, &length));
  length = (socklen_t)-1;
  see_call("a negative length", getsockopt(asker, SOL_RDS, RDS_INFO_COUNTERS, room, &length));
  see_call("set", set_int(asker, SOL_RDS, RDS_INFO_COUNTERS, 1));
}

/* -1 if there is none of that name. */
static int64_t counter(const char* name) {
  const struct rds_info_counter* all = (const void*)room;
  for (size_t i = fetch(RDS_INFO_COUNTERS, sizeof *all); i-- > 0;)
    if (strcmp((const char*)all[i].name, name) == 0)
      return (int64_t)all[i].value;
  return -1;
}

static void see_counters(int far) {
  const char* const names[] = {"conn_reset",         "recv_drop_bad_checksum",
                               "recv_drop_old_seq",  "recv_drop_no_sock",
                               "recv_delivered",     "recv_queued",
                               "recv_ping",          "send_queued",
                               "send_queue_full",    "send_pong",
                               "cong_update_queued", "cong_update_received",
                               "cong_send_error",    "cong_send_blocked"};
  for (size_t i = 0; i < COUNT(names); ++i)
    see_fact(names[i], counter(names[i]) >= 0);
  const int fd = socket_at(hosts.near);
  const int64_t queued = counter("recv_queued");
  const int64_t dropped = counter("recv_drop_no_sock");
  send_text(far, "nobody", address_of(hosts.near, 4999));
  send_text(far, "counted", name_of(fd));
  await_events(fd, POLLIN);
  see_fact("recv_queued counts", counter("recv_queued") > queued);
  see_fact("recv_drop_no_sock counts", counter("recv_drop_no_sock") > dropped);
}

static void see_sockets(void) {
  const int fd = socket_at(hosts.near);
  const struct address name = name_of(fd);
  const struct address peer = address_of(hosts.far, 4321);
  must(connect_to(fd, peer), "connect");
  must(set_int(fd, SOL_SOCKET, SO_SNDBUF, 5000), "set the send buffer");
  must(set_int(fd, SOL_SOCKET, SO_RCVBUF, 6000), "set the receive buffer");
  struct stat status;
  must(fstat(fd, &status), "get an inode");
  const struct rds_info_socket* all = (const void*)room;
  for (size_t i = fetch(RDS_INFO_SOCKETS, sizeof *all); i-- > 0;)
    if (all[i].bound_port == name.v4.sin_port && all[i].bound_addr == name.v4.sin_addr.s_addr)
      see("a socket", "buffers %u %u, peer %d port %d, its inode %d", all[i].sndbuf, all[i].rcvbuf,
          all[i].connected_addr == peer.v4.sin_addr.s_addr, ntohs(all[i].connected_port),
          all[i].inum == status.st_ino);
  const struct address mapped = address_of("::ffff:192.0.2.1", 0);
  const struct rds6_info_socket* all6 = (const void*)room;
  for (size_t i = fetch(RDS6_INFO_SOCKETS, sizeof *all6); i-- > 0;)
    if (all6[i].bound_port == name.v4.sin_port &&
        memcmp(&all6[i].bound_addr, &mapped.v6.sin6_addr, sizeof(struct in6_addr)) == 0)
      see("that socket among IPv6", "buffers %u %u", all6[i].sndbuf, all6[i].rcvbuf);
}

static void see_messages(const char* what, int option, int fd, struct address other) {
  const struct address own = name_of(fd);
  const struct rds_info_message* all = (const void*)room;
  unsigned count = 0;
  unsigned bytes = 0;
  for (size_t i = fetch(option, sizeof *all); i-- > 0;)
    if (all[i].laddr == own.v4.sin_addr.s_addr && all[i].lport == own.v4.sin_port &&
        all[i].faddr == other.v4.sin_addr.s_addr && all[i].fport == other.v4.sin_port) {
      ++count;
      bytes += all[i].len;
    }
  see(what, "%u with %u bytes", count, bytes);
}

static void see_connections(void) {
  const uint32_t near = address_of(hosts.near, 0).v4.sin_addr.s_addr;
  const uint32_t far = address_of(hosts.far, 0).v4.sin_addr.s_addr;
  const uint32_t silent = silent_address().v4.sin_addr.s_addr;
  const struct rds_info_connection* all = (const void*)room;
  const size_t count = fetch(RDS_INFO_CONNECTIONS, sizeof *all);
  for (size_t i = 0; i < count; ++i)
    if (all[i].laddr == near && all[i].faddr == far)
      see("the connection to the far host", "%s, connected %d, TOS %d", all[i].transport,
          (all[i].flags & RDS_INFO_CONNECTION_FLAG_CONNECTED) != 0, all[i].tos);
  for (size_t i = 0; i < count; ++i)
    if (all[i].laddr == near && all[i].faddr == silent)
      see("the one to the silent host", "connected %d",
          (all[i].flags & RDS_INFO_CONNECTION_FLAG_CONNECTED) != 0);

  const struct address far6 = address_of(hosts.far6, 0);
  const struct rds6_info_connection* all6 = (const void*)room;
  for (size_t i = fetch(RDS6_INFO_CONNECTIONS, sizeof *all6); i-- > 0;)
    if (memcmp(&all6[i].faddr, &far6.v6.sin6_addr, sizeof(struct in6_addr)) == 0)
      see("the one over IPv6", "%s, connected %d", all6[i].transport,
          (all6[i].flags & RDS_INFO_CONNECTION_FLAG_CONNECTED) != 0);

  bool has_link = false;
  const struct rds_info_tcp_socket* links = (const void*)room;
  for (size_t i = fetch(RDS_INFO_TCP_SOCKETS, sizeof *links); i-- > 0;)
    has_link |= links[i].local_addr == near && links[i].peer_addr == far;
  see_fact("a TCP socket leads to the far host", has_link);
}

void observe_info(void) {
  asker = new_socket();
  const int far = far_socket_at(hosts.far);
  see_sizes();
  see_counters(far);
  see_sockets();

  const int fd = socket_at(hosts.near);
  for (size_t size = 10; size <= 30; size += 10) {
    must(send_bytes(fd, size, MSG_DONTWAIT, silent_address()), "send");
    must(send_bytes(far, size + 1, 0, name_of(fd)), "send");
  }
  await_arrival(far, hosts.near);
  must(receive_now(fd), "receive");
  see_messages("unsent messages", RDS_INFO_SEND_MESSAGES, fd, silent_address());
  see_messages("unacknowledged messages", RDS_INFO_RETRANS_MESSAGES, fd, silent_address());
  see_messages("unread messages", RDS_INFO_RECV_MESSAGES, fd, name_of(far));
  see_connections();
}
