#pragma once

#include "actors/events/viewer.hpp"

#include <deque>
#include <vector>

namespace rdsd {

/// Spells of congestion at one port, or without credits on one link, that followed closely on each
/// other.
struct congestion_entry {
  /// `port_congested` or `credit_stall`.
  node_event_kind topic{};
  endpoint local;
  endpoint remote;
  std::optional<std::uint32_t> user;
  std::uint32_t pid = 0;
  std::chrono::microseconds began{};
  /// These four are of the spells that are over.
  std::chrono::microseconds ended{};
  std::uint64_t spells = 0;
  std::chrono::microseconds total{};
  std::chrono::microseconds longest{};
  std::optional<std::chrono::microseconds> ongoing_since;
};

class congestion_log {
public:
  static constexpr std::size_t capacity = 256;
  /// A longer pause begins a new entry.
  static constexpr std::chrono::seconds longest_pause{2};

  /// Ignores events of other kinds. A full log forgets the oldest of the user who has the most,
  /// sparing what is ongoing if it can.
  void note(const node_event& event);
  /// What is ongoing stays.
  void clear();
  /// Oldest first. A spell that is ongoing counts as if it ended `now`.
  std::vector<congestion_entry> list(const event_viewer& viewer,
                                     std::chrono::microseconds now) const;

private:
  congestion_entry& entry_for(const node_event& event, node_event_kind topic);
  void make_room();

  std::deque<congestion_entry> entries_;
};

} // namespace rdsd
