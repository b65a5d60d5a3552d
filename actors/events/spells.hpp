#pragma once

#include "actors/events/raise.hpp"

/// Times of congestion, as those who go through them report them. Each ends with its object.
namespace rdsd {

/// A socket keeps this from its port's first congestion on.
class port_spells {
public:
  port_spells(node_context& node, socket_id socket);
  port_spells(const port_spells&) = delete;
  port_spells& operator=(const port_spells&) = delete;
  ~port_spells() { end(); }

  void begin();
  /// Does nothing between two spells.
  void end();

private:
  node_context& node_;
  /// It has no text, so a copy allocates nothing.
  node_event beginning_;
  std::optional<std::chrono::steady_clock::time_point> since_;
  bool is_named_ = false;
};

/// An RDMA link has packets, and no credit for them. Busy links do that all the time, so only a
/// long wait is an event.
class credit_spell {
public:
  static constexpr std::chrono::milliseconds shortest{1};

  credit_spell(node_context& node, const ip_address& local, const ip_address& remote);
  credit_spell(const credit_spell&) = delete;
  credit_spell& operator=(const credit_spell&) = delete;
  ~credit_spell();

private:
  node_context& node_;
  ip_address local_;
  ip_address remote_;
  std::chrono::steady_clock::time_point since_;
};

} // namespace rdsd
