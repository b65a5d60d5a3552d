#pragma once

#include "actors/messages.hpp"

#include <functional>

namespace rdsd {

/// What a dialed link starts with.
struct dial_plan {
  link_id id{};
  /// Our hello. It names the address to dial from and the one to reach.
  hello greeting;
  rt::envelope<dial_ended> ended;
  /// If not 0, the attempt gets this long and not the connect timeout.
  std::chrono::milliseconds timeout{};
  /// If not 0, no other node will do.
  std::uint64_t peer_incarnation = 0;
};

/// One transport's way of making links. Each loop has its own, which outlives every actor. Only the
/// first loop's listens.
class link_driver {
public:
  virtual ~link_driver() = default;

  virtual transport_kind kind() const = 0;
  /// Starts a link actor for each link that arrives at `address`, which may be a wildcard.
  /// EADDRINUSE means that another program listens there. RDMA's may be asked again at any time.
  virtual result<> listen(const ip_address& address) = 0;
  virtual void stop_listening(const ip_address& address) = 0;
  /// Starts a link actor. Every failure, early or late, is reported through `plan.ended`.
  virtual void dial(dial_plan plan) = 0;
  /// The same in the kernel's dialect, for a transport on which that has a port of its own.
  virtual void dial_kernel(const connection_key& /*key*/, rt::envelope<dial_ended> ended) {
    ended->cause = {EPROTONOSUPPORT, "the transport has no port for kernel peers"};
  }
  /// Puts a query for a name to a node with no link, if the transport can.
  virtual void look_up(sidr_plan plan) { plan.reply->error = {ENODEV, "SIDR needs RDMA"}; }
  /// The daemon is about to exit: take what has connected already, and let nothing else connect.
  virtual void turn_arrivals_away() {}

  /// Called on the driver's loop when `listen` may have a new answer: a device has come or gone.
  std::function<void()> on_change;
};

} // namespace rdsd
