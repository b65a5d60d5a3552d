/* poll, select and epoll. */
#include "observe.h"

#include <sys/epoll.h>
#include <sys/select.h>

/* Sends from a child, once this process sleeps. */
static pid_t send_when_asleep(int from, struct address to) {
  const pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    await_sleep(getppid());
    send_text(from, "wake up", to);
    _exit(0);
  }
  return child;
}

void observe_poll(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  see_events("unbound", new_socket());
  see_events("idle", fd);
  see_call("POLLWRBAND", events_of(fd, POLLWRBAND));
  send_text(far, "one", name_of(fd));
  send_text(far, "", name_of(fd));
  await_arrival(far, hosts.near);
  see_events("with two datagrams", fd);
  must(recv(fd, room, 100, MSG_PEEK), "peek");
  see_events("after a peek", fd);
  must(receive_now(fd), "receive");
  see_events("with an empty one left", fd);
  must(receive_now(fd), "receive");
  see_events("with none left", fd);

  int pipe_ends[2];
  must(pipe(pipe_ends), "make a pipe");
  struct pollfd entries[] = {{pipe_ends[0], POLLIN, 0}, {fd, POLLIN, 0}};
  see_call("time runs out", poll(entries, 2, 10));
  const pid_t child = send_when_asleep(far, name_of(fd));
  see_call("a datagram wakes it", ppoll(entries, 2, NULL, NULL));
  see("the pipe and the socket", "%d %d", entries[0].revents, entries[1].revents);
  await_exit(child);

  const int full = full_socket();
  see_events("with a full send buffer", full);
  must(cancel_sent_to(full, silent_address()), "cancel");
  see_events("once that is cancelled", full);
  close(fd);
  see_events("closed", fd);
}

static void see_selected(const char* what, int fd) {
  fd_set sets[3];
  for (size_t i = 0; i < COUNT(sets); ++i) {
    FD_ZERO(&sets[i]);
    FD_SET(fd, &sets[i]);
  }
  struct timeval no_time = {0, 0};
  events_of(fd, POLLIN);
  const int count = select(fd + 1, &sets[0], &sets[1], &sets[2], &no_time);
  see(what, "%d: read %d, write %d, except %d", count, FD_ISSET(fd, &sets[0]),
      FD_ISSET(fd, &sets[1]), FD_ISSET(fd, &sets[2]));
}

void observe_select(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  see_selected("idle", fd);
  const pid_t child = send_when_asleep(far, name_of(fd));
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(fd, &readable);
  see_call("a datagram wakes it", pselect(fd + 1, &readable, NULL, NULL, NULL, NULL));
  await_exit(child);
  see_selected("with a datagram", fd);
  drain(fd);
  see_selected("after it", fd);
  see_selected("with a full send buffer", full_socket());
}

static int watch(int fd, uint32_t events) {
  const int set = (int)must(epoll_create1(0), "make an epoll set");
  struct epoll_event wanted = {events};
  events_of(fd, POLLIN);
  must(epoll_ctl(set, EPOLL_CTL_ADD, fd, &wanted), "add to an epoll set");
  return set;
}

static uint32_t next_events(int set, int timeout_ms) {
  struct epoll_event got = {0};
  must(epoll_wait(set, &got, 1, timeout_ms), "wait in epoll");
  return got.events;
}

static void see_epoll(const char* what, int set, int timeout_ms) {
  see(what, "%#x", next_events(set, timeout_ms));
}

static void see_level(int far) {
  const int fd = socket_at(hosts.near);
  const int set = watch(fd, EPOLLRDNORM);
  see_epoll("level, idle", set, 0);
  const pid_t child = send_when_asleep(far, name_of(fd));
  see_epoll("level, EPOLLRDNORM alone wakes it", set, patience_ms);
  await_exit(child);
  see_epoll("level, still unread", set, 0);
  see_epoll("one shot", watch(fd, EPOLLIN | EPOLLOUT | EPOLLONESHOT), 0);
  must(receive_now(fd), "receive");
  see_epoll("level, read", set, 0);
  send_text(far, "unread", name_of(fd));
  await_events(fd, POLLIN);
  close(fd);
  see_epoll("level, closed with a datagram", set, 0);
}

static void see_edges(int far) {
  const int fd = socket_at(hosts.near);
  const struct address to = name_of(fd);
  const int set = watch(fd, EPOLLIN | EPOLLET);
  send_text(far, "first", to);
  await_arrival(far, hosts.near);
  see_epoll("edge, a datagram", set, patience_ms);
  see_epoll("edge, still unread", set, 0);
  send_text(far, "second", to);
  await_arrival(far, hosts.near);
  see_epoll("edge, a second behind an unread one", set, 0);
  must(receive_now(fd), "receive");
  must(receive_now(fd), "receive");
  send_text(far, "third", to);
  see_epoll("edge, one after all were read", set, patience_ms);
  drain(fd);

  enum { count = 1000 };
  const pid_t child = (pid_t)must(fork(), "fork");
  for (int i = 0; child == 0; ++i) {
    if (i == count)
      _exit(0);
    send_text(far, "stream", to);
  }
  int received = 0;
  while (received < count && next_events(set, patience_ms) != 0)
    while (receive_now(fd) >= 0)
      ++received;
  see("edge, datagrams of a stream", "%d", received);
  await_exit(child);
}

void observe_epoll(void) {
  const int far = far_socket_at(hosts.far);
  see_level(far);
  see_edges(far);

  const int full = full_socket();
  const int set = watch(full, EPOLLOUT | EPOLLET);
  see_epoll("edge, a full send buffer", set, 0);
  must(cancel_sent_to(full, silent_address()), "cancel");
  see_epoll("edge, room again", set, patience_ms);

  must(set_int(far, SOL_SOCKET, SO_RCVBUF, 200000), "set the receive buffer");
  const struct address to = name_of(far);
  int sent = 0;
  while (sent < 40)
    if (send_bytes(full, 4096, MSG_DONTWAIT, to) > 0)
      ++sent;
    else if (errno != EAGAIN || next_events(set, patience_ms) == 0)
      break;
  see("edge, datagrams sent through a buffer of one", "%d", sent);
}
