#include "actors/daemon/client_descriptors.hpp"

#include "api/control/protocol.hpp"

#include <fcntl.h>
#include <poll.h>

namespace rdsd {
namespace {

struct socket_pair {
  unique_fd ours;
  unique_fd theirs;
};

result<socket_pair> make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("the daemon cannot create a socket");
  return socket_pair{unique_fd{ends[0]}, unique_fd{ends[1]}};
}

void send_token(const unique_fd& end) {
  const std::byte token{};
  send(end.get(), &token, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

result<unique_fd> copy_of(const unique_fd& original) {
  unique_fd copy{fcntl(original.get(), F_DUPFD_CLOEXEC, 0)};
  if (!copy)
    return system_failure("the daemon cannot copy a descriptor");
  return copy;
}

class descriptor_line final : public client_line {
public:
  descriptor_line(unique_fd end, unique_fd memfd)
      : end_(std::move(end)), memfd_(std::move(memfd)) {}

  std::shared_ptr<void> watch_for_hang_up(rt::loop& home,
                                          std::function<void()> on_hang_up) override {
    // epoll reports a hang-up without being asked.
    return std::make_shared<rt::watch>(
        home, end_.get(), 0,
        [on_hang_up = std::move(on_hang_up)](std::uint32_t /*events*/) { on_hang_up(); });
  }

  bool has_hung_up() const override {
    pollfd entry{end_.get(), 0, 0};
    return poll(&entry, 1, 0) > 0;
  }

  void signal_readable() override { send_token(end_); }
  void signal_event() override { send_token(events_.ours); }

  void signal_writable() override {
    std::array<std::byte, 16384> ballast;
    recv(end_.get(), ballast.data(), ballast.size(), MSG_DONTWAIT);
  }

  result<unique_fd> share_channel() override { return copy_of(memfd_); }

  result<unique_fd> share_events() override {
    if (!events_.ours) {
      auto made = make_pair();
      if (!made)
        return made.error();
      events_ = std::move(*made);
    }
    return copy_of(events_.theirs);
  }

private:
  unique_fd end_;
  unique_fd memfd_;
  socket_pair events_;
};

} // namespace

result<new_descriptors> make_descriptors(unique_fd memfd, socket_id id,
                                         std::string_view daemon_path) {
  auto pair = make_pair();
  if (!pair)
    return pair.error();
  if (auto named = control::name_node_end(pair->ours.get(), id, daemon_path); !named)
    return named.error();
  const int small = 4096; // The kernel doubles it. A little ballast then ends POLLOUT.
  setsockopt(pair->theirs.get(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
  return new_descriptors{std::make_shared<descriptor_line>(std::move(pair->ours), std::move(memfd)),
                         std::move(pair->theirs)};
}

result<std::uint64_t> cookie_of(int socket) {
  std::uint64_t cookie = 0;
  socklen_t length = sizeof cookie;
  if (getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &length) != 0)
    return system_failure("cannot identify the socket");
  return cookie;
}

} // namespace rdsd
