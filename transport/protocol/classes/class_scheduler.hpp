#pragma once

#include "transport/protocol/classes/class_table.hpp"
#include "transport/protocol/links/link_path.hpp"

#include <map>
#include <optional>

namespace rdsd {

/// What a connection has for its link.
struct lane_load {
  std::uint8_t tos = 0;
  /// Datagrams that have no number yet, and so need buffer.
  bool has_new = false;
  /// Frames for numbers that it has given: a resend, or the rest of a long datagram.
  bool has_numbered = false;
  /// The buffer that it holds: its numbered datagrams that are unacknowledged.
  std::uint64_t held_bytes = 0;
  /// The datagram that the peer is reassembling, and the one that it would have to next.
  std::uint64_t partial_bytes = 0;
  std::uint64_t long_bytes = 0;

  bool wants_turn() const { return has_new || has_numbered; }

  friend bool operator==(const lane_load&, const lane_load&) = default;
};

/// Decides which of the connections on one link makes the next packet.
///
/// It holds no packet. A datagram that has to wait does so in its sender's channel, without a
/// number, so it can still be refused, and holds up no ack. Nor does it keep the table: each
/// decision reads one table from start to end.
class class_scheduler {
public:
  using duration = link_time::duration;

  /// A class may be ahead of its rate by so much, which makes up for a timer that is late.
  static constexpr std::chrono::milliseconds rate_tolerance{10};
  /// What a priority tier that has been modest may send at once while others wait.
  static constexpr std::int64_t priority_burst_bytes = 256 << 10;
  static constexpr std::size_t least_turn_bytes = 4096;
  /// What the peer reassembles at once, and how much of that ordinary classes may fill. Those with
  /// a rate may keep theirs for minutes, so together they get less.
  static constexpr std::uint64_t reassembly_bytes = 64U << 20;
  static constexpr std::uint64_t ordinary_reassembly_bytes = 56U << 20;
  static constexpr std::uint64_t paced_reassembly_bytes = 32U << 20;

  struct turn {
    link_id lane{};
    /// The class that it counts for.
    std::uint8_t tos = 0;
    /// A power of two. A packet may be longer, and is charged as it is.
    std::size_t bytes = 0;
    /// The lane numbers no further datagram once it holds this much.
    std::uint64_t may_hold_bytes = 0;
    /// Nor does it begin a datagram in fragments that is longer than this.
    std::uint64_t may_begin_bytes = 0;
    duration waited{};
    bool waited_for_rate = false;
    bool waited_for_buffer = false;
  };

  /// A turn uses the wish up, so a lane that has more must say so again.
  void set(link_id lane, const lane_load& load, link_time now);
  bool is_wanted() const;
  bool is_empty() const { return lanes_.empty(); }

  /// `most_bytes` is a power of two. `charge` each turn before asking for the next.
  std::optional<turn> next(const class_table& table, std::size_t most_bytes, link_time now);
  void charge(std::size_t bytes);
  /// After `next` has found nothing: when a rate limit will let somebody go.
  std::optional<link_time> due() const { return due_; }

private:
  struct lane_state {
    lane_load load;
    link_time since;
    /// Its place in line among the lanes of its class.
    std::uint64_t ticket = 0;
    bool waited_for_rate = false;
    bool waited_for_buffer = false;
  };
  using lane_map = std::map<link_id, lane_state>;

  struct class_state {
    /// How far it is ahead of the class of its tier that went last, in bytes per weight.
    double lead = 0;
    /// The bytes that its rate had not paid for at `debt_at`.
    double debt = 0;
    link_time debt_at;
    /// These are worked out anew for each decision.
    bool is_priority = false;
    std::uint64_t held_bytes = 0;
  };

  struct contender {
    lane_map::iterator lane;
    const class_rule* rule = nullptr;
    double lead = 0;
    std::uint64_t room_bytes = 0;
    std::uint64_t may_begin_bytes = 0;
  };

  /// The turn that is out, on the terms on which it was given.
  struct bill {
    std::uint8_t tos = 0;
    std::uint32_t weight = 1;
    std::int64_t priority_share = 0;
    bool is_priority = false;
    bool has_passed_others = false;
  };

  /// How the link's buffers stand.
  struct usage {
    std::uint64_t shared_free = 0;
    std::uint64_t partial_bytes = 0;
    std::uint64_t paced_partial_bytes = 0;
  };

  /// Also brings the classes up to date.
  usage survey(const class_table& table, link_time now);
  /// Empty if the lane cannot go now.
  std::optional<contender> consider(lane_map::iterator lane, const class_table& table,
                                    const usage& used, link_time now);
  turn give(const contender& winner, std::size_t most_bytes, link_time now);

  lane_map lanes_;
  std::map<std::uint8_t, class_state> classes_;
  std::uint64_t tickets_ = 0;
  /// The priority tier goes first while this is above 0. A byte that it sends ahead of others costs
  /// their percentage, and one that they send earns its own. Empty until it has passed anybody.
  std::optional<std::int64_t> priority_credit_;
  bill latest_;
  std::optional<link_time> due_;
};

} // namespace rdsd
