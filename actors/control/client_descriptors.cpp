#include "actors/control/client_descriptors.hpp"

#include "actors/os/allowances.hpp"
#include "actors/os/linger_guard.hpp"
#include "api/control/protocol.hpp"

#include <fcntl.h>
#include <poll.h>

namespace rdsd {
namespace {

/// Left for links, keepers, and requests such as status.
constexpr std::uint64_t spare_descriptors = 16;

struct socket_pair {
  unique_fd ours;
  unique_fd theirs;
};

result<socket_pair> make_pair() {
  // The kernel gives out the lowest free numbers, so a high one in use means that few are left.
  if (const auto limit = descriptor_limit();
      fcntl(static_cast<int>(limit - spare_descriptors), F_GETFD) >= 0)
    return failure{EMFILE,
                   "the daemon is at its limit of " + std::to_string(limit) + " descriptors"};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("the daemon cannot create a socket");
  return socket_pair{unique_fd{ends[0]}, unique_fd{ends[1]}};
}

result<unique_fd> checked_copy(unique_fd copy) {
  if (!copy)
    return system_failure("the daemon cannot copy a descriptor");
  return copy;
}

class descriptor_line final : public client_line {
public:
  descriptor_line(keepers& keeper_pool, socket_id id)
      : keepers_(keeper_pool), id_(id), held_(keeper_pool.sockets().at(id)), end_(held_->node_end),
        has_events_(static_cast<bool>(held_->events_node_end)) {}
  descriptor_line(const descriptor_line&) = delete;
  descriptor_line& operator=(const descriptor_line&) = delete;
  ~descriptor_line() override { keepers_.drop(id_); }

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

  std::optional<std::uint64_t> channel_bytes() const override { return held_->channel_bytes(); }
  std::size_t descriptors() const override {
    return (held_->channel ? 2U : 1U) + (has_events_ ? 2U : 0U);
  }
  bool has_events() const override { return has_events_; }

  void signal_readable() override { send_token(end_); }
  void signal_event() override {
    if (has_events_)
      send_token(held_->events_node_end);
  }

  void signal_writable() override {
    std::array<std::byte, 16384> ballast;
    const linger_guard guard;
    recv(end_.get(), ballast.data(), ballast.size(), MSG_DONTWAIT);
  }

  void close_events() override {
    if (held_->events_node_end) {
      has_events_ = false;
      held_->close_events();
      keepers_.hold_events(id_);
    }
  }

  result<unique_fd> share_channel() override { return checked_copy(held_->copy_channel()); }

  result<unique_fd> share_events() override {
    if (!held_->events_node_end) {
      auto made = make_pair();
      if (!made)
        return made.error();
      held_->events_node_end = std::move(made->ours);
      held_->events_client_end = std::move(made->theirs);
      has_events_ = true;
      keepers_.hold_events(id_);
    }
    return checked_copy(unique_fd{fcntl(held_->events_client_end.get(), F_DUPFD_CLOEXEC, 0)});
  }

private:
  keepers& keepers_;
  socket_id id_;
  std::shared_ptr<kept_socket> held_;
  const unique_fd& end_;
  /// Lets the socket actor's thread use the event descriptor.
  std::atomic<bool> has_events_;
};

} // namespace

result<new_descriptors> make_descriptors(keepers& keeper_pool, unique_fd memfd, socket_id id,
                                         std::string_view daemon_path) {
  auto pair = make_pair();
  if (!pair)
    return pair.error();
  if (auto named = control::name_node_end(pair->ours.get(), daemon_path); !named)
    return named.error();
  const int small = 4096; // The kernel doubles it. A little ballast then ends POLLOUT.
  setsockopt(pair->theirs.get(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
  keeper_pool.hold(id, std::make_shared<kept_socket>(std::move(pair->ours), std::move(memfd)));
  return new_descriptors{line_for(keeper_pool, id), std::move(pair->theirs)};
}

std::shared_ptr<client_line> line_for(keepers& keeper_pool, socket_id id) {
  return std::make_shared<descriptor_line>(keeper_pool, id);
}

} // namespace rdsd
