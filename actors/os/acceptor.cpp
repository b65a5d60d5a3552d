#include "actors/os/acceptor.hpp"

#include "actors/os/linger_guard.hpp"
#include "actors/runtime/log.hpp"
#include "api/base/result.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

namespace rdsd {
namespace {

constexpr int arrivals_per_turn = 16;
/// Without descriptors or memory the listener stays readable, and would keep the loop spinning.
constexpr std::chrono::milliseconds pause_when_short{100};

} // namespace

acceptor::acceptor(rt::loop& home, unique_fd listener, std::function<void(unique_fd)> on_arrival,
                   std::function<void(const unique_fd&)> on_refusal)
    : listener_(std::move(listener)), on_arrival_(std::move(on_arrival)),
      on_refusal_(std::move(on_refusal)),
      watch_(std::in_place, home, listener_.get(), EPOLLIN,
             [this](std::uint32_t /*events*/) { accept_some(); }),
      pause_(home, [this] { watch_->change(EPOLLIN); }) {
  keep_a_spare();
}

acceptor::~acceptor() {
  watch_.reset();
  spare_.reset();
  close_promptly(listener_); // Connections that wait there close with it.
}

void acceptor::keep_a_spare() {
  if (on_refusal_ && !spare_)
    spare_.reset(fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0));
}

int acceptor::refuse_one() {
  spare_.reset();
  unique_fd arrived{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  const int error = arrived ? 0 : errno;
  if (arrived)
    on_refusal_(arrived);
  close_promptly(arrived);
  keep_a_spare();
  return error;
}

bool acceptor::accept_some() {
  keep_a_spare();
  for (int i = 0; i < arrivals_per_turn; ++i) {
    unique_fd arrived{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (arrived) {
      is_short_ = false;
      on_arrival_(std::move(arrived));
      continue;
    }
    const int error = errno == EMFILE && spare_ ? refuse_one() : errno;
    if (error == 0)
      continue;
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
      if (!std::exchange(is_short_, true))
        log::warning("{}", system_failure("cannot accept connections for now", error).text);
      watch_->change(0);
      pause_.start(pause_when_short);
    }
    return false;
  }
  return true;
}

} // namespace rdsd
