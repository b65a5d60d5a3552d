/* What counts against the buffers, and what happens at their limits. */
#include "observe.h"

static long send_unanswered(int fd, size_t size, int port) {
  return send_bytes(fd, size, MSG_DONTWAIT, address_of(hosts.silent, port));
}

static int socket_with_send_limit(int limit) {
  const int fd = socket_at(hosts.near);
  must(set_int(fd, SOL_SOCKET, SO_SNDBUF, limit), "set the send buffer");
  return fd;
}

static void see_largest(int far) {
  const int fd = socket_at(hosts.near);
  see_call("SO_SNDBUFFORCE", set_int(fd, SOL_SOCKET, SO_SNDBUFFORCE, 2 * mebibyte));
  see_call("what it stores", get_int(fd, SOL_SOCKET, SO_SNDBUF));
  see_call("SO_RCVBUFFORCE", set_int(far, SOL_SOCKET, SO_RCVBUFFORCE, 2 * mebibyte));
  see_call("more than 1 MiB", send_bytes(fd, mebibyte + 1, 0, name_of(far)));
  const long sent = send_bytes(fd, mebibyte, 0, name_of(far));
  see_fact("1 MiB arrives whole", sent == mebibyte && recv(far, room, sizeof room, 0) == sent &&
                                      memcmp(room, payload, mebibyte) == 0);
}

void observe_send_buffer(void) {
  const int far = far_socket_at(hosts.far);
  const struct address to = name_of(far);
  int fd = socket_with_send_limit(10000);
  see_call("more than the limit", send_unanswered(fd, 10001, 4000));
  int empty = 0;
  while (empty < 500 && send_unanswered(fd, 0, 4000) == 0)
    ++empty;
  see("empty datagrams cost nothing", "%d", empty);
  see_call("one byte less than the limit", send_unanswered(fd, 9999, 4000));
  see_events("with one byte of room", fd);
  see_call("the limit on top of that", send_unanswered(fd, 10000, 4001));
  see_events("beyond the limit", fd);
  see_call("one byte more", send_unanswered(fd, 1, 4000));
  see_call("an empty one", send_unanswered(fd, 0, 4000));
  see_call("to a host that answers", send_bytes(fd, 1, MSG_DONTWAIT, to));
  see_call("to this host", send_bytes(fd, 1, MSG_DONTWAIT, name_of(fd)));
  must(fcntl(fd, F_SETFL, O_NONBLOCK), "set O_NONBLOCK");
  see_call("with O_NONBLOCK", send_bytes(fd, 1, 0, to));
  must(set_int(fd, SOL_SOCKET, SO_SNDBUF, 20000), "set the send buffer");
  see_fact("a higher limit gives POLLOUT", comes(fd, POLLOUT));
  see_call("and its last byte", send_unanswered(fd, 1, 4000));
  see_call("and no more", send_unanswered(fd, 1, 4000));

  fd = socket_with_send_limit(10000);
  int count = 0;
  while (count < 1000 && send_unanswered(fd, 100, 4000 + count % 7) > 0)
    ++count;
  see("datagrams of 100 bytes in 10000", "%d", count);

  fd = socket_with_send_limit(4096);
  for (count = 0; count < 10 && send_bytes(fd, 4096, 0, to) > 0;)
    ++count;
  see("acknowledgements make room, unread as the datagrams are", "%d", count);
  drain(far);
  see_largest(far_socket_at(hosts.far));
}

void observe_cancelling(void) {
  struct address to = silent_address();
  see_call("unbound", cancel_sent_to(new_socket(), to));
  const int fd = socket_with_send_limit(4096);
  see_call("no address", setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0));
  see_call("length 15", setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &to.any, 15));
  see_call("with nothing sent", cancel_sent_to(fd, to));
  must(send_unanswered(fd, 1000, 4001), "send");
  must(send_unanswered(fd, 3096, 4000), "send");
  see_call("another port", cancel_sent_to(fd, address_of(hosts.silent, 4002)));
  see_call("port 0", cancel_sent_to(fd, address_of(hosts.silent, 0)));
  see_call("the wildcard", cancel_sent_to(fd, address_of("0.0.0.0", 4000)));
  see_call("by another socket", cancel_sent_to(socket_at(hosts.near), to));
  see_call("those make no room", send_unanswered(fd, 1, 4000));
  to.any.sa_family = AF_UNSPEC;
  see_call("the right one, whatever its family", cancel_sent_to(fd, to));
  see_call("that makes room at once", send_unanswered(fd, 3095, 4000));
  see_call("as much as it had", send_unanswered(fd, 1, 4000));
  see_call("and no more", send_unanswered(fd, 1, 4000));
  see_call("mapped", cancel_sent_to(fd, address_of("::ffff:192.0.2.99", 4001)));
  see_call("that makes room too", send_unanswered(fd, 1, 4000));
  see_call("nothing is reported", receive_now(fd));
}

/* Whether empty datagrams, which cost the receiver nothing, come to be taken or refused. */
static bool comes_to_take(int fd, struct address to, bool takes) {
  int tries = 0;
  while ((send_bytes(fd, 0, MSG_DONTWAIT, to) == 0) != takes)
    if (!keep_waiting(&tries))
      return false;
  return takes || errno == ENOBUFS;
}

/* As a program does that awaits a port without the monitor. */
static void see_wake_up(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  int other = far_socket_at(hosts.far);
  while (port_of(name_of(other)) % 64 == port_of(name_of(far)) % 64)
    other = far_socket_at(hosts.far);
  must(congest(fd, far) - 1, "congest a port");
  const int witness = socket_at(hosts.near);
  await_news(witness, other);
  events_of(fd, POLLIN);
  drain(far);
  await_news(witness, other);
  await_news(witness, other);
  send_text(fd, "elsewhere", name_of(other));
  see_call("a receive once a port has cleared", receive_now(fd));
  send_text(other, "data", name_of(fd));
  see_call("a blocking one", recv(fd, room, 100, 0));
  struct pollfd entry = {fd, POLLIN, 0};
  see_call("POLLIN for that port, after those calls", poll(&entry, 1, patience_ms));
  see_call("the port takes a datagram", send_bytes(fd, 1, MSG_DONTWAIT, name_of(far)));
  see_events("after that", fd);
}

void observe_congestion(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const struct address to = name_of(far);
  must(set_int(far, SOL_SOCKET, SO_RCVBUF, 4000), "set the receive buffer");
  const size_t sizes[] = {2001, 1, 1998};
  for (size_t i = 0; i < COUNT(sizes); ++i)
    must(send_bytes(fd, sizes[i], 0, to), "send");
  await_news(fd, far);
  see_call("at the limit", send_bytes(fd, 1, MSG_DONTWAIT, to));
  see_fact("one byte beyond it, the port refuses", comes_to_take(fd, to, false));
  const int newcomer = socket_at(hosts.near);
  see_call("another socket's first datagram to it", send_bytes(newcomer, 0, MSG_DONTWAIT, to));
  see_fact("it refuses another socket too", comes_to_take(newcomer, to, false));
  see_call("POLLOUT meanwhile", events_of(fd, POLLOUT));
  see_call("another port", send_bytes(fd, 1, MSG_DONTWAIT, name_of(far_socket_at(hosts.far))));
  see_call("the receiver reads down to half", receive_now(far));
  await_news(fd, far);
  see_call("at half", send_bytes(fd, 0, MSG_DONTWAIT, to));
  see_call("it reads one byte more", receive_now(far));
  see_fact("below half, the port takes datagrams", comes_to_take(fd, to, true));

  const int closing = far_socket_at(hosts.far);
  const struct address gone = name_of(closing);
  see_fact("a second port is congested", congest(fd, closing));
  close(closing);
  see_fact("closing clears it", comes_to_take(fd, gone, true));

  const int local = socket_at(hosts.near);
  see_fact("a port of this host is congested", congest(fd, local));
  drain(local);
  see_fact("reading clears it", comes_to_take(fd, name_of(local), true));
  see_wake_up();
}

static int congested_port_for(int fd) {
  const int far = far_socket_at(hosts.far);
  must(set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 1), "turn the monitor on");
  /* By another socket: the map that tells of the congestion would fire this one's monitor. */
  const int other = socket_at(hosts.near);
  must(congest(other, far) - 1, "congest a port");
  await_news(other, far);
  must(comes_to_take(fd, name_of(far), false) - 1, "be refused");
  return far;
}

void observe_monitor(void) {
  const int fd = socket_at(hosts.near);
  const int bystander = socket_at(hosts.near);
  must(set_int(bystander, SOL_RDS, RDS_CONG_MONITOR, 1), "turn the monitor on");
  int far = congested_port_for(fd);
  see_events("while the port is congested", fd);
  send_text(far, "data", name_of(fd));
  await_arrival(far, hosts.near);
  drain(far);
  await_news(bystander, far);
  struct received got;
  receive_message(fd, &got, 100, 100, MSG_PEEK);
  see_received("the notice comes before data, and a peek takes it", &got);
  const uint64_t* mask = control_data(&got, SOL_RDS, RDS_CMSG_CONG_UPDATE);
  see_fact("it has the port's bit",
           mask != NULL && *mask == RDS_CONG_MONITOR_MASK(port_of(name_of(far))));
  see_next("then the data", fd);
  see_events("then", fd);
  see_call("a socket that was not refused", receive_now(bystander));

  far = congested_port_for(fd);
  drain(far);
  see_fact("the notice gives POLLIN", comes(fd, POLLIN));
  receive_message(fd, &got, 100, 0, MSG_DONTWAIT);
  see_received("without room for it", &got);
  see_call("it is gone all the same", receive_now(fd));

  far = congested_port_for(fd);
  const pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    await_sleep(getppid());
    drain(far);
    _exit(0);
  }
  see_call("it ends a blocking read", read(fd, room, 100));
  await_exit(child);

  far = congested_port_for(fd);
  drain(far);
  await_events(fd, POLLIN);
  must(set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 0), "turn the monitor off");
  see_call("turning the monitor off drops it", receive_now(fd));
}

/* Linux's behaviour here helps no program. */
void observe_kernel_faults(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const int bystander = socket_at(hosts.near);
  events_of(bystander, POLLIN);
  must(congest(fd, far) - 1, "congest a port");
  await_news(fd, far);
  struct pollfd entry = {bystander, POLLIN, 0};
  see_call("POLLIN with nothing to read, after news of another's port", poll(&entry, 1, 0));

  const int sender = socket_at("127.0.0.1");
  const int receiver = socket_at("127.0.0.1");
  const struct address to = name_of(receiver);
  must(set_int(receiver, SOL_SOCKET, SO_RCVBUF, 4096), "set the receive buffer");
  int sent = 0;
  while (sent < 500 && comes(sender, POLLOUT) && send_bytes(sender, 65536, MSG_DONTWAIT, to) > 0)
    ++sent;
  see_fact("a port on 127.0.0.1 takes 8000 times its limit", sent == 500);
}
