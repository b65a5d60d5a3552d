#include "api/client/client_socket.hpp"

#include "api/base/unix_queue.hpp"
#include "api/client/patience.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace rdsd::client {

client_socket::~client_socket() {
  const unique_fd events{event_fd_};
}

std::optional<endpoint> client_socket::peer() const {
  const auto packed = packed_peer();
  return packed == channel::shared_endpoint::words{}
             ? std::nullopt
             : std::optional{channel::shared_endpoint::unpack(packed)};
}

result<control::answer> client_socket::ask(control::verb what, const endpoint& where,
                                           std::uint64_t detail, std::string_view body) const {
  const control::request question{
      .what = what, .cookie = detail, .address = where.address, .port = where.port};
  return through_restarts(fd_, bell_->daemon_path(), [&] {
    return control::ask_daemon(bell_->daemon_path(), question, fd_, body);
  });
}

result<int> client_socket::event_fd() {
  if (int known = event_fd_; known < 0) {
    auto got = ask(control::verb::share_events);
    if (!got)
      return got.error();
    if (event_fd_.compare_exchange_strong(known, got->attached[0].get()))
      got->attached[0].release();
  }
  return event_fd_.load();
}

bool client_socket::is_nonblocking() {
  const int flags = fcntl(fd_, F_GETFL);
  const bool now = flags >= 0 && (flags & O_NONBLOCK) != 0;
  if (now != was_nonblocking())
    nonblocking_ = now;
  return now;
}

bool client_socket::has_hung_up() {
  const uncancellable to_the_end;
  if (pollfd entry{fd_, 0, 0}; poll(&entry, 1, 0) > 0)
    dead_ = true;
  return dead_;
}

bool client_socket::has_nobody_to_ring() {
  // A simulation outlives its nodes.
  if (const auto* node = driver();
      node != nullptr && !node->has_ended() && !control::is_simulated())
    return false;
  const uncancellable to_the_end;
  return has_hung_up();
}

bool client_socket::ring() {
  const uncancellable to_the_end;
  const bool heard = bell_->ring(state().cookie);
  if (!heard)
    has_hung_up(); // It may be more than away.
  return heard;
}

void client_socket::add_ballast() {
  const uncancellable to_the_end;
  // The node made the send buffer 8 KiB, and a quarter of that ends POLLOUT.
  static constexpr std::array<std::byte, 2048> ballast{};
  send(fd_, ballast.data(), ballast.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void client_socket::arm_writable_edge() {
  const uncancellable to_the_end;
  // The kernel wakes writers whenever the node takes something. One byte is too light to end
  // POLLOUT.
  const std::byte mark{};
  if (!has_untaken_output(fd_))
    send(fd_, &mark, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::uint32_t client_socket::take_tokens(channel::token_kind kind, std::uint32_t count) {
  const uncancellable to_the_end;
  std::array<std::byte, 64> tokens;
  const auto taken =
      recv(fd_of(kind), tokens.data(), std::min<std::size_t>(count, tokens.size()), MSG_DONTWAIT);
  return taken > 0 ? static_cast<std::uint32_t>(taken) : 0;
}

std::uint32_t client_socket::count_tokens(channel::token_kind kind) {
  int count = 0;
  ioctl(fd_of(kind), FIONREAD, &count);
  return static_cast<std::uint32_t>(count);
}

} // namespace rdsd::client
