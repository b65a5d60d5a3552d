#pragma once

#include "actors/events/queues.hpp"
#include "actors/events/viewer.hpp"
#include "api/base/event_feed.hpp"

namespace rdsd {

/// One subscriber's place in the queues. It has one batch under way, which it is sent again and
/// again until a poll names that batch's ids.
class subscription {
public:
  /// It carries on from the poll's position, if that is of this stream. `serial` is not 0.
  subscription(const event_queues& queues, const event_viewer& viewer, const event_poll& first,
               std::uint64_t serial);

  /// Any position but that of the batch under way changes nothing.
  void acknowledge(const feed_position& position);
  /// The batch under way, or else the next one, which the highest priorities fill first.
  event_batch batch();

  /// Whether it has yet to be sent this event.
  bool is_due(const node_event& event) const;
  /// Returns whether that was its loss.
  bool note_displaced(const node_event& event);

private:
  bool wants(const node_event& event) const {
    return event.priority <= least_ && viewer_.may_see(event);
  }
  void fill_batch();

  const event_queues& queues_;
  event_viewer viewer_;
  event_priority least_;
  /// Past the batch under way.
  feed_position position_;
  std::vector<shared_event> under_way_;
  std::uint64_t dropped_ = 0;
  bool has_gap_ = false;
  bool has_more_ = false;
};

} // namespace rdsd
