/* Calls that block: timeouts, signals and threads. */
#include "observe.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <time.h>

static long milliseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void observe_timeouts(void) {
  const int fd = full_socket();
  const struct address to = name_of(far_socket_at(hosts.far));
  set_timeout(fd, SO_RCVTIMEO, 50);
  set_timeout(fd, SO_SNDTIMEO, 50);
  const long start = milliseconds_now();
  see_call("receive", recv(fd, room, 1, 0));
  see_call("read", read(fd, room, 1));
  see_call("send", send_bytes(fd, 1, 0, to));
  see_fact("they took their time", milliseconds_now() - start >= 120);
  see_call("receive with MSG_DONTWAIT", receive_now(fd));
  see_call("send with MSG_DONTWAIT", send_bytes(fd, 1, MSG_DONTWAIT, to));
}

static volatile sig_atomic_t ticks;
static void (*volatile on_third_tick)(void);
static int subject, helper;
static struct address subject_name;

static void on_tick(int number) {
  (void)number;
  const int error = errno;
  if (++ticks == 3 && on_third_tick != NULL)
    on_third_tick();
  errno = error;
}

/* A signal every 20 ms, so that one that comes before the wait does not matter. */
static timer_t start_ticks(int flags, void (*action)(void)) {
  const struct sigaction handler = {.sa_handler = on_tick, .sa_flags = flags};
  must(sigaction(SIGUSR1, &handler, NULL), "set a handler");
  ticks = 0;
  on_third_tick = action;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
  const struct itimerspec period = {{0, 20000000}, {0, 20000000}};
  timer_t timer;
  must(timer_create(CLOCK_MONOTONIC, &event, &timer), "make a timer");
  must(timer_settime(timer, 0, &period, NULL), "start a timer");
  return timer;
}

static void send_to_subject(void) {
  send_bytes(helper, 7, MSG_DONTWAIT, subject_name);
}

static void cancel_for_subject(void) {
  cancel_sent_to(subject, silent_address());
}

static void drain_helper(void) {
  drain(helper);
}

static void close_subject(void) {
  close(subject);
}

static sigjmp_buf way_out;

static void jump_out(void) {
  siglongjmp(way_out, 1);
}

static void see_handlers_that_end_calls(struct address to) {
  subject = socket_at(hosts.near);
  timer_t timer = start_ticks(SA_RESTART, close_subject);
  see_call("SA_RESTART, receive while the handler closes", recv(subject, room, 100, 0));
  timer_delete(timer);
  subject = full_socket();
  timer = start_ticks(SA_RESTART, close_subject);
  see_call("SA_RESTART, send while the handler closes", send_bytes(subject, 1, 0, to));
  timer_delete(timer);

  subject = socket_at(hosts.near);
  subject_name = name_of(subject);
  static timer_t jumper;
  if (sigsetjmp(way_out, 1) == 0) {
    jumper = start_ticks(SA_RESTART, jump_out);
    recv(subject, room, 100, 0);
  }
  timer_delete(jumper);
  send_to_subject();
  see_call("receive after a jump out of one", recv(subject, room, 100, 0));
  close(subject);
  see_call("the port is free once that is closed", bind_to(new_socket(), subject_name));
}

void observe_signals(void) {
  subject = full_socket();
  subject_name = name_of(subject);
  helper = far_socket_at(hosts.far);
  const struct address to = name_of(helper);
  const int sender = socket_at(hosts.near);
  const int crowded = far_socket_at(hosts.far);
  const struct address crowded_name = name_of(crowded);
  see_fact("a port is congested", congest(sender, crowded));
  /* Each has been used, so that no handler makes the first call. */
  await_arrival(helper, hosts.near);

  timer_t timer = start_ticks(0, NULL);
  see_call("receive", recv(subject, room, 100, 0));
  see_call("read", read(subject, room, 100));
  see_call("send with a full buffer", send_bytes(subject, 1, 0, to));
  see_call("send to a congested port", send_bytes(sender, 1, 0, crowded_name));
  set_timeout(subject, SO_RCVTIMEO, patience_ms);
  see_call("receive with a timeout", recv(subject, room, 100, 0));
  timer_delete(timer);

  timer = start_ticks(SA_RESTART, send_to_subject);
  see_call("SA_RESTART, receive with a timeout", recv(subject, room, 100, 0));
  timer_delete(timer);
  set_timeout(subject, SO_RCVTIMEO, 0);
  timer = start_ticks(SA_RESTART, send_to_subject);
  see_call("SA_RESTART, receive what the handler sends", recv(subject, room, 100, 0));
  timer_delete(timer);
  timer = start_ticks(SA_RESTART, cancel_for_subject);
  see_call("SA_RESTART, send once the handler makes room", send_bytes(subject, 1, 0, to));
  timer_delete(timer);
  helper = crowded;
  set_timeout(sender, SO_SNDTIMEO, 1);
  timer = start_ticks(SA_RESTART, drain_helper);
  see_call("SA_RESTART, send once the handler clears the port, past SO_SNDTIMEO",
           send_bytes(sender, 1, 0, crowded_name));
  timer_delete(timer);
  see_handlers_that_end_calls(to);
}

enum { thread_count = 4, datagrams_each = 250 };

struct worker {
  pthread_t thread;
  int fd;
  int index;
  _Atomic pid_t id;
  long result;
};

static void start_worker(struct worker* worker, void* (*body)(void*), int fd, int index) {
  *worker = (struct worker){.fd = fd, .index = index};
  must(-pthread_create(&worker->thread, NULL, body, worker), "start a thread");
}

static void* send_numbers(void* argument) {
  const struct worker* self = argument;
  for (int number = 0; number < datagrams_each; ++number) {
    const int message[] = {self->index, number};
    must(send(self->fd, message, sizeof message, 0), "send from a thread");
  }
  return NULL;
}

static atomic_int seen[thread_count][datagrams_each];

/* The result is how many came out of their sender's order. */
static void* receive_numbers(void* argument) {
  struct worker* self = argument;
  int least[thread_count] = {0};
  for (int i = 0; i < datagrams_each; ++i) {
    int message[2];
    must(recv(self->fd, message, sizeof message, 0), "receive in a thread");
    self->result += message[1] < least[message[0]];
    least[message[0]] = message[1] + 1;
    ++seen[message[0]][message[1]];
  }
  return NULL;
}

static void* receive_one(void* argument) {
  struct worker* self = argument;
  self->id = gettid();
  self->result = recv(self->fd, room, 100, 0);
  return NULL;
}

static void start_sleeper(struct worker* worker, int fd) {
  start_worker(worker, receive_one, fd, 0);
  int tries = 0;
  while (worker->id == 0 && keep_waiting(&tries)) {
  }
  await_sleep(worker->id);
}

static void* send_once_cancelled(void* argument) {
  const struct worker* self = argument;
  pthread_cancel(pthread_self());
  send(self->fd, "x", 1, 0);
  return NULL;
}

void observe_threads(void) {
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  const struct address name = name_of(fd);
  must(connect_to(far, name), "connect");
  struct worker senders[thread_count];
  struct worker receivers[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    start_worker(&receivers[i], receive_numbers, fd, i);
    start_worker(&senders[i], send_numbers, far, i);
  }
  long disordered = 0;
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(senders[i].thread, NULL);
    pthread_join(receivers[i].thread, NULL);
    disordered += receivers[i].result;
  }
  int once = 0;
  for (int i = 0; i < thread_count * datagrams_each; ++i)
    once += seen[i / datagrams_each][i % datagrams_each] == 1;
  see("four senders and four receivers", "%d once, %ld out of order", once, disordered);

  struct worker sleeper;
  start_sleeper(&sleeper, fd);
  see_call("send while another thread waits to receive", send_bytes(fd, 1, 0, name_of(far)));
  see_call("close while it waits", close(fd));
  see_call("F_GETFD of what it closed", fcntl(fd, F_GETFD));
  send_text(far, "late", name);
  pthread_join(sleeper.thread, NULL);
  see("it still receives", "%ld", sleeper.result);
  const int heir = new_socket();
  see_call("the port is free after that", bind_to(heir, name));

  start_sleeper(&sleeper, heir);
  void* ending = NULL;
  pthread_cancel(sleeper.thread);
  pthread_join(sleeper.thread, &ending);
  see_fact("a waiting thread can be cancelled", ending == PTHREAD_CANCELED);
  send_text(far, "after", name);
  see_next("the socket goes on", heir);
  start_worker(&sleeper, send_once_cancelled, far, 0);
  pthread_join(sleeper.thread, &ending);
  see_fact("so can one whose send need not wait", ending == PTHREAD_CANCELED);
}
