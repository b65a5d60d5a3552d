#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Counts an accepted link against the limits on strangers, until a group has adopted it.
class stranger_pass {
public:
  /// A peer has at most 32 links, and may be replacing them all.
  static constexpr std::size_t max_per_address = 2 * max_links_per_peer;

  /// Only the pass of a link that was accepted is ever in force.
  stranger_pass(node_context& node, bool was_accepted);
  stranger_pass(const stranger_pass&) = delete;
  stranger_pass& operator=(const stranger_pass&) = delete;
  ~stranger_pass() { end(); }

  /// Says whether the link may stay, now that it is known where it comes from. Call it once.
  result<> arrive_from(const ip_address& address);
  void end();
  explicit operator bool() const { return is_in_force_; }

private:
  node_context& node_;
  std::optional<ip_address> address_;
  bool is_in_force_;
  /// It found the node at its limit.
  bool is_surplus_;
};

} // namespace rdsd
