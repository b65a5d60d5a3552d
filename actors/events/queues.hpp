#pragma once

#include "api/base/node_event.hpp"

#include <deque>
#include <map>
#include <memory>

namespace rdsd {

using shared_event = std::shared_ptr<const node_event>;

/// A node's recent events, in one bounded queue for each priority. All subscribers read these, so a
/// slow one holds no memory.
class event_queues {
public:
  static constexpr std::size_t capacity = 1024;

  struct queue {
    /// By id.
    std::deque<shared_event> events;
    std::uint64_t displaced = 0;
    /// The highest id among those, and the id of what displaced the last.
    std::uint64_t highest_displaced = 0;
    std::uint64_t last_displaced_by = 0;
  };

  /// Ids count up from `stream`, which is not 0.
  explicit event_queues(std::uint64_t stream) : stream_(stream), latest_(stream) {}

  std::uint64_t stream() const { return stream_; }
  std::uint64_t latest_id() const { return latest_; }
  const queue& of(std::size_t priority) const { return queues_.at(priority); }

  /// Gives the event its id and priority. Returns it, and what it has displaced, if anything: the
  /// oldest of that topic and user that has the most in the same queue.
  std::pair<shared_event, shared_event> add(node_event event);

private:
  using share = std::pair<node_event_kind, std::optional<std::uint32_t>>;

  static share share_of(const node_event& event) {
    return {traits_of(event.kind).topic, event.user};
  }

  std::uint64_t stream_;
  std::uint64_t latest_;
  std::array<queue, priority_count> queues_;
  std::array<std::map<share, std::size_t>, priority_count> shares_;
};

} // namespace rdsd
