/* What the topics of the conformance program share. It knows only libc and Linux's headers. */
#pragma once

#include <netinet/in.h> /* Before Linux's, which then leave out what it defines. */

#include <errno.h>
#include <fcntl.h>
#include <linux/rds.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
  /* Only a failing run waits this long for something that must happen. */
  patience_ms = 20000,
  mebibyte = 1 << 20
};

/* As text: this host's address, the other host's, and one that nobody has. */
struct hosts {
  const char *near, *far, *silent, *near6, *far6;
};
extern const struct hosts hosts;
/* The topic being run. */
extern const char* topic;
/* Leads to the process on the far host. */
extern int lender;
/* More than the largest datagram, to send from and to receive into. */
extern char payload[mebibyte + 1], room[mebibyte + 1];

/* Observations. Each is a line: "TOPIC: WHAT = RESULT". */
__attribute__((format(printf, 2, 3))) void see(const char* what, const char* format, ...);
/* What a call returned, or the name of its error. */
void see_call(const char* what, long returned);
void see_fact(const char* what, bool holds);
/* What poll reports now. */
void see_events(const char* what, int fd);
/* The next datagram's text, which must come. */
void see_next(const char* what, int fd);
/* Ends the topic if a step that is not under observation has failed. */
long must(long returned, const char* step);

struct address {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  };
  socklen_t length;
};
struct address address_of(const char* text, int port);
struct address name_of(int fd);
int port_of(struct address where);
bool same_address(struct address one, struct address other);

int new_socket(void);
/* Each is bound to a free port. */
int socket_at(const char* host);
int far_socket_at(const char* host);
int bind_to(int fd, struct address where);
int connect_to(int fd, struct address where);
int set_int(int fd, int level, int option, int value);
/* The value, or -1 with errno. */
int get_int(int fd, int level, int option);
void set_timeout(int fd, int option, int milliseconds);

long send_bytes(int fd, size_t size, int flags, struct address to);
long send_text(int fd, const char* text, struct address to);
/* With one control message of level SOL_RDS. */
long send_with(int fd, size_t size, int flags, struct address to, int type, const void* data,
               size_t data_size);
long receive_now(int fd);
/* Returns once all that `fd` has sent to that host has arrived there. */
void await_arrival(int fd, const char* host);
/* Gives news, as of a port, the time of a trip from the near socket to the far one and back. */
void await_news(int fd, int far);

/* One recvmsg, with all that it gave. */
struct received {
  long size;
  int error;
  struct msghdr header;
  struct address from;
  _Alignas(struct cmsghdr) char control[256];
};
void receive_message(int fd, struct received* got, size_t size, size_t control_size, int flags);
/* Null if there is none. */
const void* control_data(struct received* got, int level, int type);
/* Its size or error, the length of its name, its flags, and its control messages in order. */
void see_received(const char* what, struct received* got);

/* What poll reports, without the wake-up that Linux gives once for each congestion map. */
int events_of(int fd, int events);
bool comes(int fd, int events);
void await_events(int fd, int events);
/* For `while (!condition && keep_waiting(&tries))`, with `tries` starting at 0. */
bool keep_waiting(int* tries);
/* Until a thread or process is blocked in the kernel. */
void await_sleep(pid_t id);
/* Its exit status, or 128 plus the signal that ended it. */
int await_exit(pid_t child);

/* A near socket that has no room left, since what it has sent to `silent_address` stays queued. */
int full_socket(void);
struct address silent_address(void);
int cancel_sent_to(int fd, struct address to);
/* Sends until the port of `receiver`, whose limit becomes 4096 bytes, refuses. */
bool congest(int sender, int receiver);
void drain(int fd);

void give_descriptor(int line, int fd);
int take_descriptor(int line);

/* The topics. */
void observe_creating(void), observe_binding(void), observe_connecting(void);
void observe_options(void), observe_transport(void), observe_ioctls(void);
void observe_sending(void), observe_receiving(void), observe_file_calls(void);
void observe_batches(void), observe_fortified(void), observe_bad_pointers(void);
void observe_poll(void), observe_select(void), observe_epoll(void);
void observe_timeouts(void), observe_signals(void), observe_threads(void);
void observe_duplicates(void), observe_processes(void), observe_closing(void);
void observe_send_buffer(void), observe_cancelling(void), observe_congestion(void);
void observe_monitor(void), observe_kernel_faults(void);
void observe_timestamps(void), observe_latency(void), observe_zero_copy(void), observe_rdma(void);
void observe_info(void);
/* In a program that the topic "processes" has started, with the socket `fd`. */
int answer_as_heir(int fd);
