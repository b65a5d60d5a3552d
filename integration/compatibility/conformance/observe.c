#include "observe.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <sys/wait.h>

const struct hosts hosts = {"192.0.2.1", "192.0.2.2", "192.0.2.99", "2001:db8::1", "2001:db8::2"};
const char* topic = "start";
int lender = -1;
char payload[mebibyte + 1], room[mebibyte + 1];

void see(const char* what, const char* format, ...) {
  char result[512];
  va_list values;
  va_start(values, format);
  vsnprintf(result, sizeof result, format, values);
  va_end(values);
  dprintf(STDOUT_FILENO, "%s: %s = %s\n", topic, what, result);
}

void see_call(const char* what, long returned) {
  if (returned < 0)
    see(what, "%s", strerrorname_np(errno));
  else
    see(what, "%ld", returned);
}

void see_fact(const char* what, bool holds) {
  see(what, holds ? "yes" : "no");
}

void see_events(const char* what, int fd) {
  static const struct {
    int bit;
    const char* name;
  } known[] = {{POLLIN, " IN"},       {POLLRDNORM, " RDNORM"}, {POLLRDBAND, " RDBAND"},
               {POLLPRI, " PRI"},     {POLLOUT, " OUT"},       {POLLWRNORM, " WRNORM"},
               {POLLRDHUP, " RDHUP"}, {POLLERR, " ERR"},       {POLLHUP, " HUP"},
               {POLLNVAL, " NVAL"}};
  int all = 0;
  for (size_t i = 0; i < COUNT(known); ++i)
    all |= known[i].bit;
  const int events = events_of(fd, all);
  char text[80] = " none";
  char* end = text;
  for (size_t i = 0; i < COUNT(known); ++i)
    if (events & known[i].bit)
      end = stpcpy(end, known[i].name);
  see(what, "%s", text + 1);
}

void see_next(const char* what, int fd) {
  const long size = comes(fd, POLLIN) ? receive_now(fd) : (errno = ETIME, -1);
  if (size < 0)
    see_call(what, size);
  else
    see(what, "\"%.*s\"", (int)size, room);
}

long must(long returned, const char* step) {
  if (returned < 0) {
    dprintf(STDOUT_FILENO, "%s: cannot %s = %s\n", topic, step, strerrorname_np(errno));
    _exit(1);
  }
  return returned;
}

struct address address_of(const char* text, int port) {
  struct address where;
  memset(&where, 0, sizeof where);
  const bool is_v6 = strchr(text, ':') != NULL;
  where.any.sa_family = is_v6 ? AF_INET6 : AF_INET;
  where.v4.sin_port = htons((uint16_t)port);
  where.length = is_v6 ? sizeof where.v6 : sizeof where.v4;
  void* bytes = is_v6 ? (void*)&where.v6.sin6_addr : (void*)&where.v4.sin_addr;
  must(inet_pton(where.any.sa_family, text, bytes) - 1, "parse an address");
  return where;
}

struct address name_of(int fd) {
  struct address name;
  memset(&name, 0, sizeof name);
  name.length = sizeof name.v6;
  must(getsockname(fd, &name.any, &name.length), "get a socket's name");
  return name;
}

int port_of(struct address where) {
  return ntohs(where.v4.sin_port);
}

bool same_address(struct address one, struct address other) {
  return one.length == other.length && one.length <= sizeof one.v6 &&
         memcmp(&one.any, &other.any, one.length) == 0;
}

int new_socket(void) {
  return (int)must(socket(AF_RDS, SOCK_SEQPACKET, 0), "make a socket");
}

int socket_at(const char* host) {
  const int fd = new_socket();
  must(bind_to(fd, address_of(host, 0)), "bind");
  return fd;
}

int far_socket_at(const char* host) {
  must(write(lender, "?", 1), "ask the far host for a socket");
  const int fd = take_descriptor(lender);
  must(bind_to(fd, address_of(host, 0)), "bind on the far host");
  return fd;
}

int bind_to(int fd, struct address where) {
  return bind(fd, &where.any, where.length);
}

int connect_to(int fd, struct address where) {
  return connect(fd, &where.any, where.length);
}

int set_int(int fd, int level, int option, int value) {
  return setsockopt(fd, level, option, &value, sizeof value);
}

int get_int(int fd, int level, int option) {
  int value = -99;
  socklen_t length = sizeof value;
  return getsockopt(fd, level, option, &value, &length) < 0 ? -1 : value;
}

void set_timeout(int fd, int option, int milliseconds) {
  const struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000};
  must(setsockopt(fd, SOL_SOCKET, option, &limit, sizeof limit), "set a timeout");
}

long send_bytes(int fd, size_t size, int flags, struct address to) {
  return sendto(fd, payload, size, flags, &to.any, to.length);
}

long send_text(int fd, const char* text, struct address to) {
  return must(sendto(fd, text, strlen(text), 0, &to.any, to.length), "send");
}

long send_with(int fd, size_t size, int flags, struct address to, int type, const void* data,
               size_t data_size) {
  _Alignas(struct cmsghdr) char control[256] = {0};
  struct iovec part = {payload, size};
  const struct msghdr message = {&to.any, to.length, &part, 1, control, CMSG_SPACE(data_size), 0};
  const struct cmsghdr entry = {CMSG_LEN(data_size), SOL_RDS, type};
  memcpy(control, &entry, sizeof entry);
  memcpy(control + CMSG_LEN(0), data, data_size);
  return sendmsg(fd, &message, flags);
}

long receive_now(int fd) {
  return recv(fd, room, sizeof room, MSG_DONTWAIT);
}

void await_arrival(int fd, const char* host) {
  const int witness = strcmp(host, hosts.far) == 0 ? far_socket_at(host) : socket_at(host);
  /* Order holds only per port. The first may overtake the others, and the second travel with them.
   */
  for (int trip = 0; trip < 3; ++trip) {
    must(send_bytes(fd, 0, 0, name_of(witness)), "send behind the others");
    await_events(witness, POLLIN);
    must(receive_now(witness), "receive");
  }
  close(witness);
}

void await_news(int fd, int far) {
  await_arrival(fd, hosts.far);
  await_arrival(far, hosts.near);
}

void receive_message(int fd, struct received* got, size_t size, size_t control_size, int flags) {
  memset(got, 0, sizeof *got);
  struct iovec part = {room, size};
  got->header =
      (struct msghdr){&got->from.any, sizeof got->from.v6, &part, 1, got->control, control_size, 0};
  got->size = recvmsg(fd, &got->header, flags);
  got->error = errno;
  got->header.msg_iov = NULL;
  got->from.length = got->header.msg_namelen;
  if (got->size < 0)
    got->header.msg_controllen = 0;
}

const void* control_data(struct received* got, int level, int type) {
  for (struct cmsghdr* each = CMSG_FIRSTHDR(&got->header); each != NULL;
       each = CMSG_NXTHDR(&got->header, each))
    if (each->cmsg_level == level && each->cmsg_type == type)
      return CMSG_DATA(each);
  return NULL;
}

void see_received(const char* what, struct received* got) {
  if (got->size < 0) {
    see(what, "%s", strerrorname_np(got->error));
    return;
  }
  char entries[400] = "";
  char* end = entries;
  for (struct cmsghdr* each = CMSG_FIRSTHDR(&got->header); each != NULL;
       each = CMSG_NXTHDR(&got->header, each))
    end +=
        sprintf(end, " %d/%d:%zu", each->cmsg_level, each->cmsg_type, each->cmsg_len - CMSG_LEN(0));
  see(what, "%ld, name %u, flags %#x, control %zu%s", got->size, got->header.msg_namelen,
      (unsigned)got->header.msg_flags, got->header.msg_controllen, entries);
}

int events_of(int fd, int events) {
  struct pollfd entry = {fd, (short)events, 0};
  must(poll(&entry, 1, 0), "poll");
  const int first = entry.revents;
  must(poll(&entry, 1, 0), "poll");
  return first & entry.revents;
}

bool comes(int fd, int events) {
  struct pollfd entry = {fd, (short)events, 0};
  while (must(poll(&entry, 1, patience_ms), "poll") > 0)
    if (events_of(fd, events) != 0)
      return true;
  return false;
}

void await_events(int fd, int events) {
  must(comes(fd, events) ? 0 : (errno = ETIME, -1), "wait for an event");
}

bool keep_waiting(int* tries) {
  const int error = errno;
  usleep(2000);
  errno = error;
  return ++*tries < patience_ms / 2;
}

static bool is_asleep(pid_t id) {
  char text[256] = "";
  sprintf(text, "/proc/%d/stat", id);
  const int file = (int)must(open(text, O_RDONLY), "open a process's state");
  must(read(file, text, sizeof text - 1), "read a process's state");
  close(file);
  return strstr(text, ") S ") != NULL;
}

void await_sleep(pid_t id) {
  int tries = 0;
  while (!is_asleep(id) && keep_waiting(&tries)) {
  }
}

int await_exit(pid_t child) {
  int status = 0;
  must(waitpid(child, &status, 0), "wait for a child");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct address silent_address(void) {
  return address_of(hosts.silent, 4000);
}

int full_socket(void) {
  const int fd = socket_at(hosts.near);
  must(set_int(fd, SOL_SOCKET, SO_SNDBUF, 4096), "set the send buffer");
  must(send_bytes(fd, 4096, MSG_DONTWAIT, silent_address()), "fill the send buffer");
  return fd;
}

int cancel_sent_to(int fd, struct address to) {
  return setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &to.any, to.length);
}

bool congest(int sender, int receiver) {
  must(set_int(receiver, SOL_SOCKET, SO_RCVBUF, 4096), "set the receive buffer");
  const struct address to = name_of(receiver);
  must(send_bytes(sender, 4097, 0, to), "overfill the receiver");
  int tries = 0;
  while (send_bytes(sender, 0, MSG_DONTWAIT, to) == 0)
    if (!keep_waiting(&tries))
      return false;
  return errno == ENOBUFS;
}

void drain(int fd) {
  while (receive_now(fd) >= 0) {
  }
}

void give_descriptor(int line, int fd) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
  const struct cmsghdr entry = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
  memcpy(control, &entry, sizeof entry);
  memcpy(control + CMSG_LEN(0), &fd, sizeof fd);
  struct iovec part = {payload, 1};
  const struct msghdr message = {NULL, 0, &part, 1, control, sizeof control, 0};
  must(sendmsg(line, &message, 0), "pass a descriptor");
}

int take_descriptor(int line) {
  struct received got;
  receive_message(line, &got, 1, sizeof got.control, 0);
  const int* fd = control_data(&got, SOL_SOCKET, SCM_RIGHTS);
  must(fd != NULL ? 0 : (errno = ENOMSG, -1), "take a descriptor");
  return *fd;
}
