#pragma once

#include "actors/counters.hpp"
#include "actors/messages.hpp"
#include "actors/runtime/loop.hpp"
#include "actors/settings.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

namespace rdsd {
namespace journal {
class log;
}

/// What a dialed link starts with.
struct dial_plan {
  link_id id{};
  /// Our hello. It names the address to dial from and the one to reach.
  hello greeting;
  rt::envelope<dial_ended> ended;
};

/// One transport's way of making links. It lives on the node's loop and outlives every actor.
class link_driver {
public:
  virtual ~link_driver() = default;

  virtual transport_kind kind() const = 0;
  /// Starts a link actor for each link that arrives at `address`, which may be a wildcard.
  /// EADDRINUSE means that another program listens there.
  virtual result<> listen(const ip_address& address) = 0;
  virtual void stop_listening(const ip_address& address) = 0;
  /// Starts a link actor. Every failure, early or late, is reported through `plan.ended`.
  virtual void dial(dial_plan plan) = 0;
};

/// The addresses of the machine under a node, or of a simulated one.
class host_addresses {
public:
  virtual ~host_addresses() = default;

  virtual bool owns(const ip_address& address) = 0;
  /// The node's address that best reaches `destination`.
  virtual result<ip_address> source_for(const ip_address& destination) = 0;
  /// A socket is about to bind `address`, which may be a wildcard.
  virtual result<> claim(const ip_address& address) = 0;
};

/// What all actors of a node know. It is complete before the first of them runs, and outlives them.
struct node_context {
  node_settings settings;
  std::uint64_t node_id = 0;
  /// Also seeds everything random in the node, so that a simulation repeats.
  std::uint64_t incarnation = 0;
  /// How many daemons this incarnation has had.
  std::uint64_t starts = 1;
  journal::log* journal = nullptr;
  node_actor node;
  std::unique_ptr<host_addresses> addresses;
  /// In order of preference.
  std::vector<std::unique_ptr<link_driver>> drivers;
  /// Why there is no RDMA driver, if there is none.
  std::string rdma_unavailable;
  /// Stops the node when it has been idle for `settings.idle_exit`, or cannot go on.
  std::function<void(bool failed)> stop;

  counter_set counters;
  /// Accepted links that no group has adopted yet.
  std::atomic<std::size_t> strangers{0};
  std::atomic<std::uint64_t> links_made{0};
  std::atomic<std::uint64_t> draws{0};

  /// Above any count of this incarnation's earlier daemons.
  std::uint64_t serial_base() const { return (starts - 1) << 40; }

  /// A number that looks random, is not 0, and differs from all that this node has drawn.
  std::uint64_t draw() {
    std::uint64_t mixed = incarnation + ++draws * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    mixed ^= mixed >> 32;
    return mixed == 0 ? draw() : mixed;
  }
  link_id next_link_id() { return link_id{++links_made}; }
  /// This node's hello, without the dialer's fields.
  hello greeting(const ip_address& from, const ip_address& to) const {
    return {.features = rdma_unavailable.empty() ? feature_rdma : 0,
            .node_id = node_id,
            .incarnation = incarnation,
            .from = from,
            .to = to};
  }
};

} // namespace rdsd
