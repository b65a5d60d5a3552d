/* The calls that _FORTIFY_SOURCE makes, and pointers that lead nowhere. */
#include "observe.h"

#include <sys/mman.h>

ssize_t __read_chk(int fd, void* buffer, size_t size, size_t capacity);
ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t capacity, int flags);
ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t capacity, int flags,
                       struct sockaddr* from, socklen_t* from_length);
int __poll_chk(struct pollfd* entries, nfds_t count, int timeout_ms, size_t capacity);

static void exit_with_signal(int number) {
  _exit(128 + number);
}

/* For a call that may end its process, which is therefore a child. */
static void see_risky(const char* what, long (*call)(int fd), int fd) {
  const pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    signal(SIGSEGV, exit_with_signal);
    signal(SIGABRT, exit_with_signal);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    see_call(what, call(fd));
    _exit(0);
  }
  const int status = await_exit(child);
  if (status != 0)
    see(what, "SIG%s", status > 128 ? sigabbrev_np(status - 128) : "?");
}

/* Unknown to the compiler, which would object to the calls below. */
static volatile size_t ten = 10;
static void* volatile nowhere;

static long overflow_read(int fd) {
  return __read_chk(fd, room, ten, 9);
}

static long overflow_recv(int fd) {
  return __recv_chk(fd, room, ten, 9, 0);
}

static long overflow_recvfrom(int fd) {
  return __recvfrom_chk(fd, room, ten, 9, 0, NULL, NULL);
}

void observe_fortified(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  for (size_t size = 5; size <= 8; ++size)
    must(send_bytes(far, size, 0, name_of(fd)), "send");
  await_arrival(far, hosts.near);
  struct pollfd entry = {fd, POLLIN, 0};
  see_call("__poll_chk", __poll_chk(&entry, 1, 0, sizeof entry));
  see_call("__read_chk", __read_chk(fd, room, ten, 10));
  see_call("__recv_chk", __recv_chk(fd, room, ten, 10, 0));
  struct address from = {.length = sizeof from.v6};
  see_call("__recvfrom_chk", __recvfrom_chk(fd, room, ten, 10, 0, &from.any, &from.length));
  see_fact("its source", same_address(from, name_of(far)));
  see_risky("__read_chk past the buffer", overflow_read, fd);
  see_risky("__recv_chk past the buffer", overflow_recv, fd);
  see_risky("__recvfrom_chk past the buffer", overflow_recvfrom, fd);
  see_next("what those left", fd);
}

static long send_from_nowhere(int fd) {
  return send(fd, nowhere, 10, 0);
}

static long receive_into_nowhere(int fd) {
  return recv(fd, nowhere, 10, 0);
}

static long bind_to_nowhere(int fd) {
  return bind(fd, nowhere, sizeof(struct sockaddr_in));
}

static long set_from_nowhere(int fd) {
  return setsockopt(fd, SOL_RDS, RDS_RECVERR, nowhere, sizeof(int));
}

static long get_into_nowhere(int fd) {
  socklen_t length = sizeof(int);
  return getsockopt(fd, SOL_RDS, RDS_RECVERR, nowhere, &length);
}

static long get_tos_into_nowhere(int fd) {
  return ioctl(fd, SIOCRDSGETTOS, nowhere);
}

void observe_bad_pointers(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  must(connect_to(fd, name_of(far)), "connect");
  send_text(far, "kept", name_of(fd));
  await_events(fd, POLLIN);
  see_risky("send from null", send_from_nowhere, fd);
  see_risky("receive into null", receive_into_nowhere, fd);
  see_risky("bind to null", bind_to_nowhere, new_socket());
  see_risky("set an option from null", set_from_nowhere, fd);
  see_risky("get an option into null", get_into_nowhere, fd);
  see_risky("get the TOS into null", get_tos_into_nowhere, fd);
  nowhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  see_risky("send from unreadable memory", send_from_nowhere, fd);
  see_risky("receive into unwritable memory", receive_into_nowhere, fd);
  see_next("the datagram after all that", fd);
  must(send(fd, "sound", 5, 0), "send");
  see_next("the first that the peer gets", far);
}
