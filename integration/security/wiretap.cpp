#include "integration/security/wiretap.hpp"

#include <poll.h>

namespace rdsd::harness {

wiretap::wiretap(const endpoint& target)
    : target_(target), listener_(tcp_listen({target.address, 0})),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::string wiretap::peer_flag() const {
  return to_string(target_.address) + "=" + to_string(tcp_local_endpoint(listener_.get()));
}

std::string wiretap::recording() const {
  const std::lock_guard lock{mutex_};
  return recording_;
}

void wiretap::serve(const std::stop_token& stop) {
  unique_fd dialer;
  unique_fd target;
  while (!stop.stop_requested()) {
    std::array<pollfd, 3> ready{
        {{listener_.get(), POLLIN, 0}, {dialer.get(), POLLIN, 0}, {target.get(), POLLIN, 0}}};
    ::poll(ready.data(), ready.size(), 10);
    if (ready[0].revents != 0) {
      dialer = unique_fd{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      target = tcp_connect(target_.address, target_);
    } else if ((ready[1].revents != 0 && !relay(dialer.get(), target.get(), true)) ||
               (ready[2].revents != 0 && !relay(target.get(), dialer.get(), false))) {
      dialer.reset();
      target.reset();
    }
  }
}

bool wiretap::relay(int from, int to, bool may_damage) {
  std::string bytes(64U << 10, '\0');
  const auto size = ::recv(from, bytes.data(), bytes.size(), 0);
  if (size <= 0)
    return false;
  bytes.resize(static_cast<std::size_t>(size));
  if (may_damage && damages_.exchange(false))
    bytes.back() ^= 1;
  {
    const std::lock_guard lock{mutex_};
    recording_ += bytes;
  }
  return ::send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == size;
}

} // namespace rdsd::harness
