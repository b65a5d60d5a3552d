/* Sending and receiving, through each call that can. */
#include "observe.h"

static void see_send_errors(int fd, struct address to) {
  see_call("unbound", send_bytes(new_socket(), 1, 0, to));
  see_call("without a name", send(fd, "x", 1, 0));
  see_call("MSG_NOSIGNAL", send_bytes(fd, 1, MSG_NOSIGNAL, to));
  see_call("MSG_MORE", send_bytes(fd, 1, MSG_MORE, to));
  see_call("MSG_EOR", send_bytes(fd, 1, MSG_EOR, to));
  see_call("MSG_OOB", send_bytes(fd, 1, MSG_OOB, to));
  see_call("a bad flag while unbound", send_bytes(new_socket(), 1, MSG_MORE, to));
  const char* const odd[] = {"0.0.0.0", "255.255.255.255", "224.0.0.1",
                             "ff02::1", "fe80::1",         hosts.far6};
  for (size_t i = 0; i < COUNT(odd); ++i)
    see_call(odd[i], send_bytes(fd, 1, 0, address_of(odd[i], 4000)));
  see_call("IPv4 from IPv6", send_bytes(socket_at(hosts.near6), 1, 0, to));
  see_call("a bad name while unbound", send_bytes(new_socket(), 1, 0, address_of("0.0.0.0", 1)));
  see_call("a short name", sendto(fd, "x", 1, 0, &to.any, 15));
  struct address other = to;
  other.any.sa_family = AF_RDS;
  see_call("family AF_RDS", send_bytes(fd, 1, 0, other));
  see_call("an unknown control message", send_with(fd, 1, 0, to, 99, payload, 8));

  struct cmsghdr entry = {CMSG_LEN(0) + 1, SOL_RDS, 99};
  struct msghdr message = {&to.any, to.length, NULL, 0, &entry, sizeof entry, 0};
  see_call("a control message that overruns", sendmsg(fd, &message, 0));
  static struct iovec many[1025];
  message = (struct msghdr){&to.any, to.length, many, COUNT(many)};
  see_call("1025 parts", sendmsg(fd, &message, 0));
}

void observe_sending(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  struct address to = name_of(far);
  see_send_errors(fd, to);

  struct iovec parts[] = {{"ga", 2}, {NULL, 0}, {"thered", 6}};
  struct cmsghdr foreign = {CMSG_LEN(0), IPPROTO_IP, 99};
  const struct msghdr message = {&to.any, to.length, parts, 3, &foreign, sizeof foreign, 0};
  see_call("three parts, and a control message of another level", sendmsg(fd, &message, 0));
  see_next("only that arrives", far);
  see_call("nothing at all", sendto(fd, NULL, 0, 0, &to.any, to.length));
  see_next("an empty datagram arrives", far);
  send_text(fd, "mapped", address_of("::ffff:192.0.2.2", port_of(to)));
  see_next("to a mapped address", far);
  send_text(fd, "self", name_of(fd));
  see_next("to itself", fd);
  see_call("to an unbound port", send_bytes(fd, 1, 0, address_of(hosts.far, 4999)));
  see_call("to it again", send_bytes(fd, 1, 0, address_of(hosts.far, 4999)));

  const char* pinged[] = {hosts.far, hosts.near};
  for (size_t i = 0; i < COUNT(pinged); ++i) {
    struct received got;
    see_call(i == 0 ? "a ping" : "a local ping", send_bytes(fd, 0, 0, address_of(pinged[i], 0)));
    receive_message(fd, &got, 10, 0, 0);
    see_fact(i == 0 ? "it is answered from port 0" : "that too",
             got.size == 0 && same_address(got.from, address_of(pinged[i], 0)));
  }

  const size_t sizes[] = {1, 4095, 4096, 4097, 65536, 100000};
  bool whole = true;
  for (size_t i = 0; i < COUNT(sizes); ++i)
    whole &= send_bytes(fd, sizes[i], 0, to) == (long)sizes[i] &&
             recv(far, room, sizeof room, 0) == (long)sizes[i] &&
             memcmp(room, payload, sizes[i]) == 0;
  see_fact("datagrams of many sizes arrive whole", whole);
}

static void see_source(const char* what, int from, int to) {
  struct received got;
  send_text(from, "hello", name_of(to));
  receive_message(to, &got, 100, 100, 0);
  see(what, "%ld, name %u, %s", got.size, got.from.length,
      same_address(got.from, name_of(from)) ? "the sender's" : "another");
}

void observe_receiving(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const struct address to = name_of(fd);
  see_call("unbound", receive_now(new_socket()));
  see_call("with nothing there", receive_now(fd));
  see_source("from afar", far, fd);
  see_source("over IPv6", far_socket_at(hosts.far6), socket_at(hosts.near6));
  see_source("from this host", socket_at(hosts.near), fd);
  see_source("on 127.0.0.1", socket_at("127.0.0.1"), socket_at("127.0.0.1"));
  see_source("on ::1", socket_at("::1"), socket_at("::1"));

  struct received got;
  for (int i = 0; i < 6; ++i)
    send_text(far, "0123456789", to);
  await_arrival(far, hosts.near);
  const struct {
    const char* what;
    size_t size;
    int flags;
  } ways[] = {
      {"MSG_OOB", 100, MSG_OOB},   {"MSG_ERRQUEUE", 100, MSG_ERRQUEUE},
      {"MSG_PEEK", 100, MSG_PEEK}, {"MSG_PEEK and MSG_TRUNC with no room", 0, MSG_PEEK | MSG_TRUNC},
      {"a short buffer", 4, 0},    {"a short buffer and MSG_TRUNC", 4, MSG_TRUNC},
      {"no room", 0, 0},           {"MSG_WAITALL", 100, MSG_WAITALL}};
  for (size_t i = 0; i < COUNT(ways); ++i) {
    receive_message(fd, &got, ways[i].size, 100, ways[i].flags | MSG_DONTWAIT);
    see_received(ways[i].what, &got);
  }
  struct address from = {.length = 4};
  see_call("room for 4 bytes of the name", recvfrom(fd, room, 100, 0, &from.any, &from.length));
  see("that name", "length %u, address %u", from.length, from.v4.sin_addr.s_addr);
  char first[3];
  char second[20] = "";
  struct iovec parts[] = {{first, sizeof first}, {NULL, 0}, {second, sizeof second}};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
  see_call("into three parts", recvmsg(fd, &message, 0));
  see("those", "%.3s, %s", first, second);
  see_call("then", receive_now(fd));

  const int local = socket_at(hosts.near);
  int at_once = 0;
  while (at_once < 5000 && send_text(local, "at once", to) > 0 && receive_now(fd) > 0)
    ++at_once;
  see_fact("a local datagram is always there when its send returns", at_once == 5000);
}

void observe_file_calls(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  must(connect_to(fd, name_of(far)), "connect");
  const char* const texts[] = {"read", "cut short", "readv", "preadv2", "", "last"};
  for (size_t i = 0; i < COUNT(texts); ++i)
    send_text(far, texts[i], name_of(fd));
  await_arrival(far, hosts.near);
  struct iovec parts[] = {{room, 2}, {room + 2, 100}};
  see_call("read of 0 bytes", read(fd, room, 0));
  see_call("readv of no parts", readv(fd, parts, 0));
  see_call("readv of -1 parts", readv(fd, parts, (int)strtol("-1", NULL, 10)));
  see_call("pread", pread(fd, room, 100, 0));
  see_call("lseek", lseek(fd, 0, SEEK_SET));
  see_call("read", read(fd, room, 100));
  see_call("read of 3 bytes", read(fd, room, 3));
  see_call("readv", readv(fd, parts, 2));
  see("what it read", "%.5s", room);
  see_call("preadv2", preadv2(fd, parts, 2, -1, 0));
  see_call("read of an empty datagram", read(fd, room, 100));
  see_next("what remains", fd);
  see_call("preadv2 with RWF_NOWAIT", preadv2(fd, parts, 2, -1, RWF_NOWAIT));
  must(fcntl(fd, F_SETFL, O_NONBLOCK), "set O_NONBLOCK");
  see_call("read with nothing there", read(fd, room, 100));

  see_call("write", write(fd, "x", 1));
  see_call("write of 0 bytes", write(fd, "x", 0));
  see_call("writev", writev(fd, parts, 2));
  see_call("writev of no parts", writev(fd, parts, 0));
  see_call("pwritev2", pwritev2(fd, parts, 2, -1, 0));
  await_arrival(fd, hosts.far);
  see_call("what the peer got of those", receive_now(far));

  int pipe_ends[2];
  must(pipe(pipe_ends), "make a pipe");
  must(write(pipe_ends[1], "piped", 5), "write to a pipe");
  see_call("splice to it", splice(pipe_ends[0], NULL, fd, NULL, 5, 0));
  send_text(far, "spliced", name_of(fd));
  await_events(fd, POLLIN);
  see_call("splice from it", splice(fd, NULL, pipe_ends[1], NULL, 100, 0));
}

void observe_batches(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  struct address to = name_of(far);
  struct iovec parts[] = {{payload, 1}, {payload, 2}, {payload, 3}};
  struct mmsghdr batch[3];
  for (size_t i = 0; i < COUNT(batch); ++i)
    batch[i] = (struct mmsghdr){{&to.any, to.length, &parts[i], 1}};
  see_call("sendmmsg of none", sendmmsg(fd, batch, 0, 0));
  see_call("sendmmsg of one", sendmmsg(fd, batch, 1, 0));
  see("its length", "%u", batch[0].msg_len);
  see_call("sendmmsg of three", sendmmsg(fd, batch, 3, 0));

  struct address from[3];
  for (size_t i = 0; i < COUNT(batch); ++i) {
    parts[i] = (struct iovec){room, 100};
    batch[i] = (struct mmsghdr){{&from[i].any, sizeof from[i].v6, &parts[i], 1}};
  }
  see_call("recvmmsg with nothing there", recvmmsg(fd, batch, 3, MSG_DONTWAIT, NULL));
  for (size_t size = 1; size <= 6; ++size)
    must(send_bytes(far, size, 0, name_of(fd)), "send");
  await_arrival(far, hosts.near);
  see_call("recvmmsg of three", recvmmsg(fd, batch, 3, 0, NULL));
  see("their lengths", "%u %u %u, name %u", batch[0].msg_len, batch[1].msg_len, batch[2].msg_len,
      batch[2].msg_hdr.msg_namelen);
  struct timespec limit = {5, 0};
  see_call("recvmmsg with a timeout", recvmmsg(fd, batch, 1, 0, &limit));
  limit.tv_nsec = -1;
  see_call("recvmmsg with a bad timeout", recvmmsg(fd, batch, 1, 0, &limit));
  see_call("MSG_WAITFORONE with two there", recvmmsg(fd, batch, 3, MSG_WAITFORONE, NULL));
}
