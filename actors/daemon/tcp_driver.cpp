#include "actors/daemon/tcp_driver.hpp"

#include "actors/link/stream_link.hpp"
#include "actors/os/acceptor.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

class tcp_stream final : public byte_stream {
public:
  tcp_stream(unique_fd socket, std::optional<endpoint> target)
      : socket_(std::move(socket)), target_(target) {}

  void start(rt::loop& home, std::function<void(bool)> on_ready) override {
    watch_.emplace(
        home, socket_.get(), EPOLLIN | EPOLLOUT,
        [on_ready = std::move(on_ready)](std::uint32_t events) { on_ready(events != EPOLLOUT); });
  }

  void want_writable(bool wanted) override {
    watch_->change(wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }

  result<ends> finish_connecting() override {
    const auto found = tcp::ends_of(socket_.get());
    if (found)
      return ends{found->first, found->second};
    return target_ ? system_failure("cannot connect to " + to_string(*target_), found.error().code)
                   : found.error();
  }

  result<std::size_t> read(std::span<std::byte> buffer) override {
    return tcp::read(socket_.get(), buffer);
  }

  result<std::size_t> write(std::span<const iovec> parts) override {
    return tcp::write(socket_.get(), parts);
  }

  void limit_unsent(std::size_t bytes) override { tcp::limit_unsent(socket_.get(), bytes); }
  std::size_t unsent() override { return tcp::unsent(socket_.get()); }
  void mark_packets(std::uint8_t dscp) override { tcp::mark(socket_.get(), dscp); }

  unique_fd take_socket() override {
    watch_.reset();
    return std::move(socket_);
  }

private:
  unique_fd socket_;
  /// Where it was dialed to.
  std::optional<endpoint> target_;
  std::optional<rt::watch> watch_;
};

class tcp_driver final : public link_driver {
public:
  tcp_driver(rt::loop& home, node_context& node) : home_(home), node_(node) {}

  transport_kind kind() const override { return transport_kind::tcp; }

  result<> listen(const ip_address& address) override {
    auto listener = tcp::listen({address, node_.settings.listen_port});
    if (!listener)
      return listener.error();
    listeners_.try_emplace(address, home_, std::move(*listener), [this](unique_fd arrived) {
      tcp::tune(arrived.get());
      const auto ends = tcp::ends_of(arrived.get());
      auto& there = ends ? node_.for_peer(ends->second.address) : node_;
      spawn_stream_link(*there.home, there,
                        std::make_unique<tcp_stream>(std::move(arrived), std::nullopt),
                        std::nullopt);
    });
    return {};
  }

  void stop_listening(const ip_address& address) override { listeners_.erase(address); }

  void turn_arrivals_away() override {
    for (auto& [address, each] : listeners_) {
      tcp::drop_arrivals(each.descriptor());
      each.accept_all();
    }
  }

  void dial(dial_plan plan) override {
    if (const auto allowed = node_.admit(plan.greeting.to); !allowed) {
      plan.ended->cause = allowed.error();
      return;
    }
    const auto& detours = node_.settings.dial_instead;
    const auto detour = detours.find(plan.greeting.to);
    const auto target =
        detour == detours.end() ? endpoint{plan.greeting.to, tcp_port} : detour->second;
    if (auto socket = tcp::connect(plan.greeting.from, target, plan.greeting.dscp))
      spawn_stream_link(home_, node_, std::make_unique<tcp_stream>(std::move(*socket), target),
                        std::move(plan));
    else
      plan.ended->cause = socket.error();
  }

private:
  rt::loop& home_;
  node_context& node_;
  std::map<ip_address, acceptor> listeners_;
};

} // namespace

std::unique_ptr<link_driver> make_tcp_driver(rt::loop& home, node_context& node) {
  return std::make_unique<tcp_driver>(home, node);
}

} // namespace rdsd
