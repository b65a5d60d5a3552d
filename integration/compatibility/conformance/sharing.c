/* One socket under several numbers and in several processes, and each way to lose a number. */
#include "observe.h"

#include <spawn.h>
#include <sys/syscall.h>

static int far;

/* Whether `fd` receives what is sent to `name`. */
static bool receives_at(int fd, struct address name) {
  send_text(far, "which", name);
  return same_address(name_of(fd), name) && read(fd, room, 100) == 5;
}

/* The lender has a copy of a far socket for a moment, so this is only for near ones. */
static bool is_free(struct address name) {
  const int fd = new_socket();
  const bool bound = bind_to(fd, name) == 0;
  close(fd);
  return bound;
}

static int pipe_with(const char* text) {
  int ends[2];
  must(pipe(ends), "make a pipe");
  must(write(ends[1], text, strlen(text)), "write to a pipe");
  close(ends[1]);
  return ends[0];
}

void observe_duplicates(void) {
  far = far_socket_at(hosts.far);
  const int fd = socket_at(hosts.near);
  const struct address name = name_of(fd);
  const int copies[] = {dup(fd), dup2(fd, 100), dup3(fd, 101, O_CLOEXEC), fcntl(fd, F_DUPFD, 200),
                        fcntl64(fd, F_DUPFD_CLOEXEC, 200)};
  const char* const ways[] = {"dup", "dup2", "dup3", "F_DUPFD", "F_DUPFD_CLOEXEC"};
  see_fact("dup2 onto itself", dup2(fd, fd) == fd && receives_at(fd, name));
  see_call("dup3 onto itself", dup3(fd, fd, 0));
  see_call("dup2 of a closed number onto it", dup2(300, fd));
  see_fact("it is still the socket", receives_at(fd, name));
  must(set_int(fd, SOL_SOCKET, SO_SNDBUF, 7000), "set the send buffer");
  must(fcntl(fd, F_SETFL, O_NONBLOCK), "set O_NONBLOCK");
  see_call("options are shared", get_int(copies[0], SOL_SOCKET, SO_SNDBUF));
  see_call("O_NONBLOCK is shared", read(copies[0], room, 1));
  must(fcntl(fd, F_SETFL, 0), "clear O_NONBLOCK");
  close(fd);
  for (size_t i = 0; i < COUNT(copies); ++i) {
    const bool receives = receives_at(copies[i], name);
    const int flags = fcntl(copies[i], F_GETFD);
    close(copies[i]);
    see(ways[i], "receives %d, F_GETFD %d, the port is free once closed %d", receives, flags,
        is_free(name));
  }

  const int loser = socket_at(hosts.near);
  const int winner = socket_at(hosts.near);
  const struct address lost = name_of(loser);
  must(dup2(winner, loser), "duplicate");
  see_fact("dup2 onto another socket", receives_at(loser, name_of(winner)) && is_free(lost));
  must(dup2(pipe_with("pipe"), loser), "duplicate");
  see_call("dup2 of a pipe onto a socket", read(loser, room, 100));
  must(dup2(winner, STDIN_FILENO), "duplicate");
  see_fact("as standard input", receives_at(STDIN_FILENO, name_of(winner)));
}

int answer_as_heir(int fd) {
  struct address from = {.length = sizeof from.v6};
  must(recvfrom(fd, room, 100, 0, &from.any, &from.length), "receive after exec");
  send_text(fd, "from the heir", from);
  return 0;
}

static void see_heir(const char* what, pid_t child, int fd) {
  send_text(far, "to the heir", name_of(fd));
  close(fd);
  see_next(what, far);
  must(-await_exit(child), "end the heir");
}

static void see_exec(void) {
  char* arguments[] = {"rds-conformance", "--heir", "50", NULL};
  int fd = socket_at(hosts.near);
  pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0) {
    dup2(fd, 50);
    must(execv("/proc/self/exe", arguments), "exec");
  }
  see_heir("exec", child, fd);

  fd = socket_at(hosts.near);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fd, 50);
  must(-posix_spawn(&child, "/proc/self/exe", &actions, NULL, arguments, environ), "spawn");
  posix_spawn_file_actions_destroy(&actions);
  see_heir("posix_spawn", child, fd);

  /* As Python's subprocess does it: the child rearranges descriptors in its parent's memory. */
  static int kept, passed;
  kept = socket_at(hosts.near);
  passed = socket_at(hosts.near);
  must(dup2(pipe_with("pipe"), 50), "duplicate");
  /* NOLINTNEXTLINE(bugprone-unsafe-functions): it is what is observed. */
  const pid_t borrower = vfork();
  if (borrower == 0) {
    dup2(passed, 50);
    close(kept);
    close_range(3, 49, 0);
    execv("/proc/self/exe", arguments);
    _exit(1);
  }
  see_heir("vfork", borrower, passed);
  see_fact("what that child closed is still its parent's", receives_at(kept, name_of(kept)));
  see_call("and so is what it replaced", read(50, room, 100));
}

static void see_passing(void) {
  int line[2];
  must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line), "make a socket pair");
  const struct address name = address_of(hosts.near, 4100);
  const pid_t maker = (pid_t)must(fork(), "fork");
  if (maker == 0) {
    const int fd = new_socket();
    must(bind_to(fd, name), "bind");
    give_descriptor(line[1], fd);
    give_descriptor(line[1], pipe_with("pipe"));
    give_descriptor(line[1], socket_at(hosts.near));
    _exit(0);
  }
  await_exit(maker);
  see_fact("SCM_RIGHTS keeps the port while in transit", !is_free(name));
  see_fact("SCM_RIGHTS, after its maker has exited", receives_at(take_descriptor(line[0]), name));
  see_call("SCM_RIGHTS of a pipe", read(take_descriptor(line[0]), room, 100));

  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  struct iovec part = {room, 1};
  struct mmsghdr batch = {{NULL, 0, &part, 1, control, sizeof control, 0}};
  must(recvmmsg(line[0], &batch, 1, 0, NULL), "take a descriptor");
  int fd = -1;
  memcpy(&fd, control + CMSG_LEN(0), sizeof fd);
  see_fact("SCM_RIGHTS through recvmmsg", receives_at(fd, name_of(fd)));
}

void observe_processes(void) {
  far = far_socket_at(hosts.far);
  const int fd = socket_at(hosts.near);
  const struct address name = name_of(fd);
  pid_t child = (pid_t)must(fork(), "fork");
  if (child == 0)
    _exit(answer_as_heir(fd) + close(fd));
  send_text(far, "to the child", name);
  see_next("fork", far);
  await_exit(child);
  see_fact("the parent's copy outlives the child's", receives_at(fd, name));

  child = (pid_t)must(fork(), "fork");
  if (child == 0)
    _exit(read(fd, room, 100) < 0);
  await_sleep(child);
  close(fd);
  see_fact("a child's copy keeps the port", !is_free(name));
  kill(child, SIGKILL);
  await_exit(child);
  see_fact("its death frees the port", is_free(name));
  see_exec();
  see_passing();
}

static void close_by_range(int fd) {
  close_range((unsigned)fd, (unsigned)fd, 0);
}

static void close_by_stream(int fd) {
  fclose(fdopen(fd, "r"));
}

static void close_by_reopening(int fd) {
  fclose(freopen("/dev/null", "r", fdopen(fd, "r")));
}

static void close_behind_libc(int fd) {
  syscall(SYS_close, fd);
}

static void see_closed(const char* what, void (*end)(int fd)) {
  const int fd = socket_at(hosts.near);
  const struct address name = name_of(fd);
  end(fd);
  const int reused = open("/dev/zero", O_RDONLY);
  const long size = read(reused, room, 7);
  see(what, "the number is reused %d, reads %ld, the port is free %d", reused == fd, size,
      is_free(name));
  close(reused);
}

void observe_closing(void) {
  see_closed("close_range", close_by_range);
  see_closed("closefrom", closefrom);
  see_closed("fclose", close_by_stream);
  see_closed("freopen", close_by_reopening);
  see_closed("a direct system call", close_behind_libc);

  far = far_socket_at(hosts.far);
  const int fd = socket_at(hosts.near);
  const struct address name = name_of(fd);
  see_call("CLOSE_RANGE_CLOEXEC", close_range((unsigned)fd, (unsigned)fd, CLOSE_RANGE_CLOEXEC));
  see_fact("that leaves it open", receives_at(fd, name));

  /* As a program does that becomes a daemon. */
  for (int other = 3; other < 1100; ++other)
    if (other != fd && other != far && other != lender)
      close(other);
  for (int other = 0; other < 20; ++other)
    must(open("/dev/null", O_RDONLY), "open a file");
  send_text(fd, "still", name_of(far));
  see_next("after all other numbers were closed and reused", far);

  send_text(far, "unread", name);
  await_events(fd, POLLIN);
  close(fd);
  const int heir = new_socket();
  must(bind_to(heir, name), "bind");
  see_call("unread datagrams go with the socket", receive_now(heir));
  const int brief = socket_at(hosts.near);
  send_text(brief, "last words", name);
  close(brief);
  see_next("a local datagram outlives its sender", heir);
}
