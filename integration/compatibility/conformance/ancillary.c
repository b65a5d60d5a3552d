/* Control messages: timestamps, the latency trace, zero-copy completions, and RDMA. */
#include "observe.h"

#include <sys/time.h>

static void receive_new(int from, int fd, struct received* got, size_t control_size) {
  send_text(from, "data", name_of(fd));
  receive_message(fd, got, 100, control_size, 0);
}

static int64_t microseconds_of(struct timeval time) {
  return time.tv_sec * 1000000 + time.tv_usec;
}

static int64_t microseconds_now(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return microseconds_of(now);
}

void observe_timestamps(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  struct received got;
  send_text(far, "data", name_of(fd));
  await_events(fd, POLLIN);
  see_call("SO_TIMESTAMP", set_int(fd, SOL_SOCKET, SO_TIMESTAMP, 1));
  receive_message(fd, &got, 100, 100, 0);
  see_received("a datagram from before", &got);

  const int64_t before = microseconds_now();
  send_text(far, "data", name_of(fd));
  await_events(fd, POLLIN);
  const int64_t after = microseconds_now();
  usleep(2000); /* So that the time of reading differs. */
  receive_message(fd, &got, 100, 100, MSG_PEEK);
  see_received("a peek", &got);
  receive_message(fd, &got, 100, 100, 0);
  see_received("a datagram", &got);
  const struct timeval* stamp = control_data(&got, SOL_SOCKET, SO_TIMESTAMP);
  see_fact("the time is that of its arrival",
           stamp != NULL && microseconds_of(*stamp) >= before && microseconds_of(*stamp) <= after);
  receive_new(socket_at(hosts.near), fd, &got, 100);
  see_received("a local datagram", &got);
  receive_new(far, fd, &got, 0);
  see_received("without room", &got);
  receive_new(far, fd, &got, 24);
  see_received("with room for half", &got);
  send_text(far, "data", name_of(fd));
  await_events(fd, POLLIN);
  must(set_int(fd, SOL_SOCKET, SO_TIMESTAMP, 0), "turn timestamps off");
  receive_message(fd, &got, 100, 100, 0);
  see_received("turned off before the read", &got);

  see_call("at level SOL_RDS in 1 byte", setsockopt(fd, SOL_RDS, SO_TIMESTAMP, payload, 1));
  see_call("at level SOL_RDS", set_int(fd, SOL_RDS, SO_TIMESTAMP, 1));
  receive_new(far, fd, &got, 100);
  see_received("a datagram then", &got);
  see_call("SO_TIMESTAMP_NEW", set_int(fd, SOL_SOCKET, SO_TIMESTAMP_NEW, 1));
  receive_new(far, fd, &got, 100);
  see_received("a datagram with that", &got);
}

static int set_trace(int fd, struct rds_rx_trace_so points) {
  return setsockopt(fd, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, &points, sizeof points);
}

void observe_latency(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  see_call("3 bytes", setsockopt(fd, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, room, 3));
  see_call("four points", set_trace(fd, (struct rds_rx_trace_so){4, {0, 1, 2}}));
  see_call("point 3", set_trace(fd, (struct rds_rx_trace_so){1, {3}}));
  see_call("get", get_int(fd, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY));
  see_call("three points", set_trace(fd, (struct rds_rx_trace_so){3, {2, 0, 1}}));

  struct received got;
  const int64_t start = microseconds_now();
  send_text(far, "data", name_of(fd));
  await_events(fd, POLLIN);
  usleep(20000); /* The time that it lies unread. */
  receive_message(fd, &got, 100, 100, 0);
  const uint64_t whole_ns = (uint64_t)(microseconds_now() - start + 1) * 1000;
  see_received("a datagram", &got);
  const struct rds_cmsg_rx_trace* trace = control_data(&got, SOL_RDS, RDS_CMSG_RXPATH_LATENCY);
  if (trace != NULL) {
    see("its points", "%d: %d %d %d", trace->rx_traces, trace->rx_trace_pos[0],
        trace->rx_trace_pos[1], trace->rx_trace_pos[2]);
    see_fact("point 2 is the time unread",
             trace->rx_trace[0] >= 19000000 && trace->rx_trace[0] <= whole_ns);
    see_fact("the others fit in its trip",
             trace->rx_trace[1] <= whole_ns && trace->rx_trace[2] <= whole_ns);
  }
  must(set_int(fd, SOL_SOCKET, SO_TIMESTAMP, 1), "turn timestamps on");
  receive_new(far, fd, &got, 200);
  see_received("with a timestamp", &got);
  see_call("no points", set_trace(fd, (struct rds_rx_trace_so){0}));
  receive_new(far, fd, &got, 200);
  see_received("a datagram then", &got);
}

static long send_cookie(int fd, size_t size, int flags, struct address to, uint32_t cookie) {
  return send_with(fd, size, flags, to, RDS_CMSG_ZCOPY_COOKIE, &cookie, sizeof cookie);
}

/* Takes completions until there have been `count`, and gives their cookies as a set. */
static void see_completions(const char* what, int fd, unsigned count) {
  unsigned cookies = 0;
  bool within_limit = true;
  for (unsigned taken = 0; taken < count && comes(fd, POLLIN);) {
    struct received got;
    receive_message(fd, &got, 100, 100, MSG_DONTWAIT);
    const struct rds_zcopy_cookies* done = control_data(&got, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION);
    if (done == NULL || !(within_limit = done->num <= RDS_MAX_ZCOOKIES))
      break;
    for (unsigned i = 0; i < done->num; ++i, ++taken)
      cookies |= 1U << done->cookies[i] % 32;
  }
  see(what, "%#x%s", cookies, within_limit ? "" : ", too many at once");
}

void observe_zero_copy(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const struct address to = name_of(far);
  see_call("a cookie without the option", send_cookie(fd, 10, MSG_ZEROCOPY, to, 1));
  see_call("the flag without the option", send_bytes(fd, 10, MSG_ZEROCOPY, to));
  see_call("SO_ZEROCOPY of 2", set_int(fd, SOL_SOCKET, SO_ZEROCOPY, 2));
  see_call("SO_ZEROCOPY", set_int(fd, SOL_SOCKET, SO_ZEROCOPY, 1));
  see_call("get SO_ZEROCOPY", get_int(fd, SOL_SOCKET, SO_ZEROCOPY));
  see_call("the flag without a cookie", send_bytes(fd, 10, MSG_ZEROCOPY, to));
  see_call("a cookie without the flag", send_cookie(fd, 10, 0, to, 1));
  see_call("a cookie without a payload", send_cookie(fd, 0, MSG_ZEROCOPY, to, 1));
  const int looped = socket_at("127.0.0.1");
  must(set_int(looped, SOL_SOCKET, SO_ZEROCOPY, 1), "turn zero-copy on");
  see_call("on 127.0.0.1", send_cookie(looped, 10, MSG_ZEROCOPY, name_of(looped), 1));
  see_call("failed sends complete nothing", receive_now(fd));

  struct received got;
  see_call("a send", send_cookie(fd, 5000, MSG_ZEROCOPY, to, 7));
  see_fact("its completion gives POLLIN", comes(fd, POLLIN));
  receive_message(fd, &got, 100, 100, MSG_DONTWAIT | MSG_ERRQUEUE);
  see_received("the error queue", &got);
  receive_message(fd, &got, 100, 55, MSG_DONTWAIT);
  see_received("with too little room", &got);
  set_timeout(fd, SO_RCVTIMEO, 20);
  receive_message(fd, &got, 100, 100, 0);
  see_received("a blocking call", &got);
  receive_message(fd, &got, 100, 56, MSG_DONTWAIT);
  see_received("alone", &got);
  see_events("after it", fd);

  must(send_cookie(fd, 10, MSG_ZEROCOPY, to, 8), "send");
  await_events(fd, POLLIN);
  send_text(far, "data", name_of(fd));
  await_arrival(far, hosts.near);
  receive_message(fd, &got, 100, 100, 0);
  see_received("beside data", &got);

  for (uint32_t cookie = 0; cookie < 20; ++cookie)
    must(send_cookie(fd, 10, MSG_ZEROCOPY, to, cookie), "send");
  see_completions("twenty", fd, 20);
  must(send_cookie(fd, 10, MSG_ZEROCOPY | MSG_DONTWAIT, silent_address(), 3), "send");
  await_news(fd, far);
  see_call("POLLIN while unacknowledged", events_of(fd, POLLIN));
  must(cancel_sent_to(fd, silent_address()), "cancel");
  see_completions("cancelled", fd, 1);
}

void observe_rdma(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const struct address to = name_of(far);
  static uint64_t memory[512];
  rds_rdma_cookie_t cookie = 0;
  const struct rds_iovec whole = {(uintptr_t)memory, sizeof memory};
  const struct rds_get_mr_args region = {whole, (uintptr_t)&cookie, 0};
  see_call("RDS_GET_MR unbound",
           setsockopt(new_socket(), SOL_RDS, RDS_GET_MR, &region, sizeof region));
  see_call("RDS_GET_MR cut off", setsockopt(fd, SOL_RDS, RDS_GET_MR, &region, sizeof region - 1));
  see_call("RDS_GET_MR", setsockopt(fd, SOL_RDS, RDS_GET_MR, &region, sizeof region));
  const struct rds_get_mr_for_dest_args aimed = {.vec = whole, .cookie_addr = (uintptr_t)&cookie};
  see_call("RDS_GET_MR_FOR_DEST",
           setsockopt(fd, SOL_RDS, RDS_GET_MR_FOR_DEST, &aimed, sizeof aimed));
  struct rds_free_mr_args freed = {0, 0};
  see_call("RDS_FREE_MR of all", setsockopt(fd, SOL_RDS, RDS_FREE_MR, &freed, sizeof freed));
  freed.cookie = 5;
  see_call("RDS_FREE_MR of one", setsockopt(fd, SOL_RDS, RDS_FREE_MR, &freed, sizeof freed));

  see_call("RDS_CMSG_RDMA_MAP", send_with(fd, 1, 0, to, RDS_CMSG_RDMA_MAP, &region, sizeof region));
  see_call("RDS_CMSG_RDMA_DEST",
           send_with(fd, 1, 0, to, RDS_CMSG_RDMA_DEST, &freed.cookie, sizeof cookie));
  struct rds_rdma_args transfer = {5, {0, sizeof memory}, (uintptr_t)&whole, 1, 0, 0};
  see_call("a read", send_with(fd, 1, 0, to, RDS_CMSG_RDMA_ARGS, &transfer, sizeof transfer));
  transfer.flags = RDS_RDMA_READWRITE;
  see_call("a write", send_with(fd, 1, 0, to, RDS_CMSG_RDMA_ARGS, &transfer, sizeof transfer));
  see_call("a write cut off", send_with(fd, 1, 0, to, RDS_CMSG_RDMA_ARGS, &transfer, 8));
  const struct rds_atomic_args atomic = {.cookie = 5, .local_addr = (uintptr_t)memory};
  const char* const atomics[] = {"fetch and add", "compare and swap", "masked fetch and add",
                                 "masked compare and swap"};
  for (int i = 0; i < 4; ++i)
    see_call(atomics[i], send_with(fd, 1, 0, to, RDS_CMSG_ATOMIC_FADD + i, &atomic, sizeof atomic));
  send_text(fd, "plain", to);
  see_next("the first that the peer gets", far);
}
