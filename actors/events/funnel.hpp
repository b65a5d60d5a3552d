#pragma once

#include "api/base/node_event.hpp"

#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace rdsd {

/// Bounds the events that leave one loop. In each window the first few about one subject pass at
/// once. Further ones are held to its end, and merged by kind; that allocates nothing.
class event_funnel {
public:
  /// Events are stamped on the caller's clock, whichever that is.
  using moment = std::chrono::microseconds;

  static constexpr moment window = std::chrono::seconds{1};
  /// Each topic has a lower limit for each user.
  static constexpr std::size_t max_subjects = 4096;

  /// Returns false if there were too many subjects, so that it is counted without its addresses.
  /// `must_name` is for the end of what has begun by name.
  bool add(node_event event, moment now, bool must_name = false);
  /// Ends the window if that is due.
  void advance(moment now);

  bool has_ready() const { return !ready_.empty(); }
  std::vector<node_event> take_ready() { return std::exchange(ready_, {}); }
  /// When to `advance`. Empty while nothing is held.
  std::optional<moment> deadline() const {
    return holds_any_ ? std::optional{window_end_} : std::nullopt;
  }

private:
  using share = std::pair<node_event_kind, std::optional<std::uint32_t>>;

  struct subject {
    share group;
    endpoint local;
    endpoint remote;
    std::optional<std::uint16_t> partition;
    event_transport transport{};
    bool is_named = false;

    friend auto operator<=>(const subject&, const subject&) = default;
  };

  struct entry {
    unsigned passed = 0;
    /// One of each kind at most, in the order in which they last happened.
    std::vector<node_event> held;
  };

  std::map<subject, entry>::iterator entry_for(const node_event& event, bool must_name);

  std::map<subject, entry> entries_;
  std::map<share, std::size_t> subjects_of_;
  std::vector<node_event> ready_;
  moment window_end_{};
  bool holds_any_ = false;
};

} // namespace rdsd
