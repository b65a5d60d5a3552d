#include "integration/harness/tcp_proxy.hpp"

#include <netinet/tcp.h>
#include <poll.h>

namespace rdsd::harness {
namespace {

/// A direction takes no more input while this much waits.
constexpr std::size_t window_bytes = 65536;

} // namespace

tcp_proxy::tcp_proxy(const endpoint& target)
    : target_(target), listener_(tcp_listen({target.address, 0})),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::string tcp_proxy::peer_flag() const {
  return to_string(target_.address) + '=' + to_string(tcp_local_endpoint(listener_.get()));
}

void tcp_proxy::cut_after(direction way, std::uint64_t bytes) {
  const std::scoped_lock lock{mutex_};
  valves_[way].cut_at = valves_[way].passed + bytes;
}

void tcp_proxy::cut() {
  const std::scoped_lock lock{mutex_};
  links_.clear();
}

void tcp_proxy::hold(direction way) {
  const std::scoped_lock lock{mutex_};
  valves_[way].held = true;
}

void tcp_proxy::release(direction way) {
  const std::scoped_lock lock{mutex_};
  valves_[way].held = false;
}

std::uint64_t tcp_proxy::bytes_passed(direction way) const {
  const std::scoped_lock lock{mutex_};
  return valves_[way].passed;
}

std::size_t tcp_proxy::bytes_held(direction way) const {
  const std::scoped_lock lock{mutex_};
  std::size_t total = 0;
  for (const auto& link : links_)
    total += link.waiting[way].size();
  return total;
}

std::uint64_t tcp_proxy::cuts() const {
  const std::scoped_lock lock{mutex_};
  return cuts_;
}

void tcp_proxy::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    sleep_until_ready();
    const std::scoped_lock lock{mutex_};
    if (polls(listener_.get(), POLLIN, {}))
      accept_link();
    links_.remove_if(
        [&](relayed_link& link) { return !relay(link, to_target) || !relay(link, from_target); });
  }
}

void tcp_proxy::sleep_until_ready() const {
  std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
  {
    const std::scoped_lock lock{mutex_};
    for (const auto& link : links_) {
      for (const auto way : {to_target, from_target}) {
        if (link.waiting[way].size() < window_bytes)
          watched.push_back({link.sources[way].get(), POLLIN, 0});
        if (!link.waiting[way].empty() && !valves_[way].held)
          watched.push_back({link.sources[1 - way].get(), POLLOUT, 0});
      }
    }
  }
  // The timeout is how soon it notices a release or its own end.
  ::poll(watched.data(), watched.size(), 5);
}

void tcp_proxy::accept_link() {
  socket_address name;
  unique_fd dialer{::accept4(listener_.get(), name.get(), &name.length, SOCK_CLOEXEC)};
  const auto origin = endpoint::from(name.get(), name.length);
  if (!dialer || !origin)
    return;
  const int on = 1;
  ::setsockopt(dialer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (auto onward = tcp_connect(origin->address, target_))
    links_.push_back({.sources = {std::move(dialer), std::move(onward)}});
}

bool tcp_proxy::relay(relayed_link& link, direction way) {
  auto& waiting = link.waiting[way];
  auto& gate = valves_[way];
  if (waiting.size() < window_bytes) {
    std::array<char, window_bytes> buffer;
    const auto got = ::recv(link.sources[way].get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got > 0)
      waiting.append(buffer.data(), static_cast<std::size_t>(got));
    else if (got == 0 || errno != EAGAIN)
      return false;
  }
  if (gate.held || waiting.empty())
    return true;

  const auto allowed = gate.cut_at ? *gate.cut_at - gate.passed : waiting.size();
  const auto sent =
      ::send(link.sources[1 - way].get(), waiting.data(),
             std::min<std::uint64_t>(waiting.size(), allowed), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0)
    return errno == EAGAIN;
  waiting.erase(0, static_cast<std::size_t>(sent));
  gate.passed += static_cast<std::uint64_t>(sent);
  if (gate.passed != gate.cut_at)
    return true;
  gate.cut_at.reset();
  ++cuts_;
  return false;
}

} // namespace rdsd::harness
