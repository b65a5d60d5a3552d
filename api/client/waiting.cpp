#include "api/client/waiting.hpp"

#include "api/channel/futex.hpp"

#include <poll.h>

#include <csignal>

namespace rdsd::client {
namespace {

/// A futex cannot notice that the node has died, so its sleeper looks this often. An odd period
/// keeps that from falling in step with a program's alarm, whose EINTR would then be missed.
constexpr std::chrono::milliseconds look_again_after{730};

/// Linux never restarts a wait that has a time limit, and does not say which signal came. So a call
/// goes on, as SA_RESTART asks, if every handler that could have run asks for that.
bool every_handler_restarts() {
  for (int number = 1; number < NSIG; ++number) {
    if (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
        number == SIGABRT || number == SIGTRAP || number == SIGSYS)
      continue;
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0)
      continue;
    const bool has_handler = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    const auto flags = static_cast<unsigned>(action.sa_flags);
    if ((has_handler || (flags & SA_RESETHAND) != 0) && (flags & SA_RESTART) == 0)
      return false;
  }
  return true;
}

} // namespace

int wait_for_token(int fd, const deadline& until) {
  if (until.is_never()) {
    std::byte token{};
    if (const auto got = recv(fd, &token, 1, MSG_PEEK); got >= 0)
      return got > 0 ? 0 : ENETDOWN;
    if (errno != EAGAIN) // Otherwise the descriptor was made non-blocking.
      return errno == EINTR ? EINTR : ENETDOWN;
  }
  pollfd entry{fd, POLLIN, 0};
  const timespec left = channel::to_timespec(until.left());
  const int ready = ppoll(&entry, 1, until.is_never() ? nullptr : &left, nullptr);
  if (ready < 0)
    return errno == EINTR && every_handler_restarts() ? 0 : errno;
  if (ready == 0)
    return ETIMEDOUT;
  return entry.revents == POLLIN ? 0 : ENETDOWN;
}

int sleep_on_progress(client_socket& socket, std::uint32_t seen, const deadline& until) {
  if (socket.has_hung_up())
    return ENETDOWN;
  const auto left = until.left();
  if (left == clock::duration{})
    return ETIMEDOUT;
  const int error = channel::futex_wait(socket.state().send.progress, seen,
                                        std::min<clock::duration>(left, look_again_after));
  return error == EINTR && !every_handler_restarts() ? EINTR : 0;
}

} // namespace rdsd::client
