#pragma once

#include "api/base/node_event.hpp"

#include <vector>

/// What a subscriber and its node say to each other, on the control socket and at the service port:
/// each poll gets one batch. docs/events.md gives their bytes.
namespace rdsd {

inline constexpr std::uint8_t event_feed_version = 1;
inline constexpr std::size_t max_batch_events = 64;
/// These two leave room for later fields.
inline constexpr std::size_t max_poll_bytes = 256;
inline constexpr std::size_t max_batch_bytes = 48U << 10;

/// How far a subscriber has read. All zero before its first batch.
struct feed_position {
  /// Differs for each start of a daemon.
  std::uint64_t stream = 0;
  /// Differs whenever the node has had to begin the subscription anew.
  std::uint64_t subscription = 0;
  /// The node's latest id at the time.
  std::uint64_t as_of = 0;
  /// For each priority, the id up to which nothing more is to come.
  std::array<std::uint64_t, priority_count> after{};

  friend bool operator==(const feed_position&, const feed_position&) = default;
};

struct event_poll {
  /// That of the last batch, which this acknowledges.
  feed_position position;
  event_priority least = event_priority::info;
  /// Whether a first poll begins with what the node still has, and not with what comes next.
  bool wants_history = false;
  /// Answer at once, and keep no subscription.
  bool is_last = false;
  /// At the service port: how long the node may wait for an event before it answers with none.
  std::uint16_t hold_ms = 0;

  friend bool operator==(const event_poll&, const event_poll&) = default;
};

struct event_batch {
  feed_position position;
  /// How many of its events this subscription has lost to full queues, in all.
  std::uint64_t dropped = 0;
  /// Some may have been lost before this subscription took over from the last.
  bool has_gap = false;
  /// There was no room for all that waits.
  bool has_more = false;
  /// By id.
  std::vector<node_event> events;

  friend bool operator==(const event_batch&, const event_batch&) = default;
};

std::string encode_poll(const event_poll& poll);
std::string encode_batch(const event_batch& batch);
/// In place of a batch. The cause is EPROTO, or else a limit.
std::string encode_feed_refusal(const failure& why);
result<event_poll> parse_poll(std::string_view bytes);
/// A refusal is returned as its cause.
result<event_batch> parse_batch(std::string_view bytes);

/// A subscriber's end: what to ask next, and what to make of the answers and of their absence.
class event_follower {
public:
  event_follower(event_priority least, bool wants_history)
      : poll_{.least = least, .wants_history = wants_history} {}

  const event_poll& next_poll() const { return poll_; }
  bool has_begun() const { return poll_.position.stream != 0; }

  /// Each returns what the subscriber is to be told: no event twice, and what it may have missed.
  std::vector<node_event> take(event_batch batch);
  std::vector<node_event> lose_contact(std::string_view why);

private:
  event_poll poll_;
  std::uint64_t dropped_ = 0;
  bool is_out_of_contact_ = false;
};

} // namespace rdsd
