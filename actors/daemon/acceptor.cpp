#include "actors/daemon/acceptor.hpp"

#include "actors/runtime/log.hpp"
#include "api/base/result.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

namespace rdsd {
namespace {

constexpr int arrivals_per_turn = 16;
/// Without descriptors or memory the listener stays readable, and would keep the loop spinning.
constexpr std::chrono::milliseconds pause_when_short{100};

} // namespace

acceptor::acceptor(rt::loop& home, unique_fd listener, std::function<void(unique_fd)> on_arrival)
    : listener_(std::move(listener)), on_arrival_(std::move(on_arrival)),
      watch_(home, listener_.get(), EPOLLIN, [this](std::uint32_t /*events*/) { accept_some(); }),
      pause_(home, [this] { watch_.change(EPOLLIN); }) {}

bool acceptor::accept_some() {
  for (int i = 0; i < arrivals_per_turn; ++i) {
    unique_fd arrived{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (arrived) {
      is_short_ = false;
      on_arrival_(std::move(arrived));
      continue;
    }
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      if (!std::exchange(is_short_, true))
        log::warning("{}", system_failure("cannot accept connections for now").text);
      watch_.change(0);
      pause_.start(pause_when_short);
    }
    return false;
  }
  return true;
}

} // namespace rdsd
