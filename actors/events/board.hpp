#pragma once

#include "actors/events/congestion_log.hpp"
#include "actors/events/first_errors.hpp"
#include "actors/events/subscription.hpp"

namespace rdsd {

/// Tells a subscriber from all others, and says what it may read and whose share it takes.
struct subscriber {
  enum class origin : std::uint8_t { local_operator, local_user, with_key, without_key };

  origin from{};
  /// Of a remote one.
  ip_address host;
  /// Of a local one, or of one that asks at the service port from this node.
  std::optional<std::uint32_t> user;
  std::uint64_t number = 0;

  bool is_remote() const { return from >= origin::with_key; }

  friend auto operator<=>(const subscriber&, const subscriber&) = default;
};

struct events_status {
  std::uint64_t latest_id = 0;
  std::array<std::size_t, priority_count> queued{};
  std::array<std::uint64_t, priority_count> displaced{};
  std::size_t local_subscribers = 0;
  std::size_t remote_subscribers = 0;
  std::vector<first_error> errors;
  std::vector<congestion_entry> congestion;
};

/// All that a node keeps of its events: the queues, who reads them, the first errors and the
/// congestion log.
class event_board {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// A remote subscriber is forgotten this long after its last poll.
  static constexpr std::chrono::seconds lease{15};

  /// Ids count up from `stream`.
  explicit event_board(std::uint64_t stream) : queues_(stream) {}
  event_board(const event_board&) = delete;
  event_board& operator=(const event_board&) = delete;

  /// Returns how many subscribers have lost an older event to it.
  std::size_t post(node_event event);

  /// Begins the subscription if need be. Empty if there is nothing new, and the subscriber then
  /// waits. EDQUOT if its share is taken.
  result<std::optional<event_batch>> poll(const subscriber& who, const event_poll& asked,
                                          time_point now);
  /// Those who wait, and for whom something has been posted since.
  std::vector<subscriber> due() const;
  /// Ends the wait of one who waits.
  event_batch answer(const subscriber& who);
  void forget(const subscriber& who) { seats_.erase(who); }
  /// Forgets those whose lease is over, and returns when the next one is.
  std::optional<time_point> expire(time_point now);

  first_errors& errors() { return errors_; }
  congestion_log& congestion() { return congestion_; }
  events_status describe(const event_viewer& viewer, std::chrono::microseconds now) const;

private:
  struct seat {
    subscription place;
    time_point last_poll;
    std::uint64_t drops_told = 0;
    bool waits = false;
    bool is_due = false;
  };

  result<> admit(const subscriber& who) const;

  event_queues queues_;
  first_errors errors_;
  congestion_log congestion_;
  std::map<subscriber, seat> seats_;
  std::uint64_t subscriptions_made_ = 0;
};

} // namespace rdsd
