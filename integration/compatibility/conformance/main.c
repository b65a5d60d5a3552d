/* Prints what AF_RDS sockets do, one observation a line, the same on every run. It judges nothing:
 * its output on Linux's module and on rdsd is compared. It runs on the near one of two-hosts. */
#include "observe.h"

#include <sys/prctl.h>

static const struct {
  const char* name;
  void (*observe)(void);
} topics[] = {{"creating", observe_creating},
              {"binding", observe_binding},
              {"connecting", observe_connecting},
              {"options", observe_options},
              {"transport", observe_transport},
              {"ioctls", observe_ioctls},
              {"sending", observe_sending},
              {"receiving", observe_receiving},
              {"file-calls", observe_file_calls},
              {"batches", observe_batches},
              {"fortified", observe_fortified},
              {"bad-pointers", observe_bad_pointers},
              {"poll", observe_poll},
              {"select", observe_select},
              {"epoll", observe_epoll},
              {"timeouts", observe_timeouts},
              {"threads", observe_threads},
              {"duplicates", observe_duplicates},
              {"processes", observe_processes},
              {"closing", observe_closing},
              {"send-buffer", observe_send_buffer},
              {"cancelling", observe_cancelling},
              {"timestamps", observe_timestamps},
              {"latency", observe_latency},
              {"zero-copy", observe_zero_copy},
              {"rdma", observe_rdma},
              {"info", observe_info},
              /* These come last, since Linux wakes every poller for their congestion maps. */
              {"signals", observe_signals},
              {"congestion", observe_congestion},
              {"monitor", observe_monitor},
              {"kernel-faults", observe_kernel_faults}};

/* A socket belongs to the host that it was made on, wherever it is passed. */
static int lend_sockets(void) {
  for (char request = 0; read(STDIN_FILENO, &request, 1) == 1;) {
    const int fd = new_socket();
    give_descriptor(STDIN_FILENO, fd);
    close(fd);
  }
  return 0;
}

static pid_t start_lender(const char* launcher, const char* program) {
  int line[2];
  must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line), "make a socket pair");
  const pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    dup2(line[1], STDIN_FILENO);
    must(execlp(launcher, launcher, program, "--lend", NULL), "start on the far host");
  }
  close(line[1]);
  lender = line[0];
  return child;
}

/* Links come up, and their first congestion maps arrive, before anything is observed. */
static void bring_links_up(void) {
  const char* pairs[][2] = {{hosts.near, hosts.far}, {hosts.near6, hosts.far6}};
  for (size_t i = 0; i < COUNT(pairs); ++i) {
    const int near = socket_at(pairs[i][0]);
    const int far = far_socket_at(pairs[i][1]);
    must(send_bytes(near, 1, MSG_DONTWAIT, name_of(far)), "send to the far host");
    await_events(far, POLLIN);
    send_text(far, "up", name_of(near));
    await_events(near, POLLIN);
  }
}

/* Each has a process of its own, so that one which hangs or fails costs only its own lines. */
static bool run_topic(const char* name, void (*observe)(void)) {
  topic = name;
  const pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(3 * patience_ms / 1000);
    observe();
    _exit(0);
  }
  const int status = await_exit(child);
  if (status != 0)
    see("ended early with status", "%d", status);
  return status == 0;
}

static bool is_among(const char* name, char** names) {
  while (*names != NULL && strcmp(*names, name) != 0)
    ++names;
  return *names != NULL;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "--lend") == 0)
    return lend_sockets();
  if (argc == 3 && strcmp(argv[1], "--heir") == 0)
    return answer_as_heir((int)strtol(argv[2], NULL, 10));
  if (argc < 2 || argv[1][0] == '-') {
    fputs("Usage: rds-conformance LAUNCHER [TOPIC]...\n"
          "LAUNCHER is a program that runs its arguments on the far host.\n",
          stderr);
    return 2;
  }
  for (size_t i = 0; i < sizeof payload; ++i)
    payload[i] = (char)('a' + i % 23);
  const pid_t far = start_lender(argv[1], argv[0]);
  bool complete = run_topic("start", bring_links_up);
  for (size_t i = 0; i < COUNT(topics); ++i)
    if (argc == 2 || is_among(topics[i].name, argv + 2))
      complete &= run_topic(topics[i].name, topics[i].observe);
  close(lender);
  return await_exit(far) == 0 && complete ? 0 : 1;
}
