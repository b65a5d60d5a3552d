#pragma once

#include "api/channel/mapping.hpp"

#include <optional>
#include <set>
#include <vector>

namespace rdsd::channel {

/// A datagram in the send area, checked to lie within it.
struct checked_record {
  std::uint32_t offset = 0;
  record_header header;

  /// Finds the datagram at `place`, behind a jump if there is one. Fails if the area is corrupt.
  [[nodiscard, gnu::always_inline]] bool read(area sent, std::uint32_t place) {
    if (!is_place(place))
      return false;
    offset = place;
    header = sent.header(place);
    if (header.kind == record_kind::jump && is_place(header.length)) [[unlikely]] {
      offset = header.length;
      header = sent.header(offset);
    }
    return header.kind == record_kind::datagram && header.length <= max_datagram_bytes &&
           end() <= area_bytes;
  }

  static bool is_place(std::uint32_t each) { return each < area_bytes && each % word_bytes == 0; }
  std::uint32_t payload_offset() const { return offset + payload_distance(header); }
  std::uint32_t end() const { return offset + sent_record_bytes(header); }

  send_terms terms(area sent) const {
    auto deadline = send_terms{}.deadline;
    if ((header.detail & has_deadline) != 0) [[unlikely]]
      std::memcpy(&deadline, sent.at(payload_offset() - word_bytes), word_bytes);
    return {deadline, (header.detail & stops_flow) != 0};
  }
};

/// What the node knows to be true of a flow slot.
struct flow_view {
  /// Valid while datagrams are outstanding, and until the slot is reported as `reassigned`.
  endpoint destination;
  /// The oldest datagram without an outcome, and the place behind the newest.
  cursor start;
  cursor end;
  /// The client has given up on all before this.
  std::optional<cursor> cancel;

  std::uint32_t outstanding() const { return end.index - start.index; }
};

struct flow_change {
  std::uint32_t slot = 0;
  /// Whatever destination it had, it no longer has.
  bool reassigned = false;
};

/// The node's end of the sending direction.
class send_reader {
public:
  /// More than an honest client can have outstanding.
  static constexpr std::uint64_t max_outstanding = max_buffer_bytes / word_bytes + max_flows;

  /// What the client must be told through the kernel.
  struct signals {
    bool writable = false;
    bool event = false;
    /// A port that turned it away has cleared, for which it should poll readable.
    bool news = false;
  };

  explicit send_reader(const mapping& memory)
      : memory_(memory), state_(memory.state()), side_(state_.send), area_(memory.send_area()) {}

  /// For a new daemon: carries on from the outcomes that the channel has. A thorough `collect`
  /// follows.
  void take_over();

  bool has_changes() const { return side_.changed.any(); }
  /// Takes note of what the client has done, and appends the slots concerned. `thorough` looks at
  /// every slot, for what a client committed but did not live to announce.
  result<> collect(bool thorough, std::vector<flow_change>& changes);

  flow_view& flow(std::uint32_t slot) { return flows_[slot].view; }
  std::uint32_t slot_count() const { return static_cast<std::uint32_t>(flows_.size()); }
  const flow_slot& shared_slot(std::uint32_t slot) const { return side_.slots[slot]; }
  /// The place behind the flow's oldest datagrams whose deadline has passed. `next` is lowered to
  /// the deadline of the one that follows them.
  cursor expired(std::uint32_t slot, send_terms::time_point now, send_terms::time_point& next);
  std::uint64_t outstanding() const { return outstanding_; }
  /// How many datagrams it has ever found.
  std::uint64_t collected() const { return collected_; }
  /// Whether the client will soon have to wait for outcomes.
  bool is_filling_up() const { return side_.backlog() > state_.send_buffer_bytes() / 4; }

  /// Gives a flow's oldest `count` datagrams their outcome. Nothing may read them afterwards.
  result<> acknowledge(std::uint32_t slot, std::uint32_t count, std::uint64_t payload_bytes,
                       cursor end);
  /// The same for any outcome. It reads the records for what it needs to know.
  result<> conclude(std::uint32_t slot, std::uint32_t count, outcome ending);
  void set_congested(std::uint32_t slot, bool congested);
  void set_down(std::uint32_t slot, bool down) { side_.slots[slot].down = down ? 1 : 0; }
  /// Sets `send_side::held_back`. Returns whether that has released the client.
  bool hold_back(bool wanted);
  /// Gives the send area back to the system, but for its first `free_area_bytes`, if nothing in it
  /// is outstanding, claimed, or still to be told of in an event. Returns whether it did.
  bool wipe();
  /// How much of the send area the library can have used.
  std::uint32_t plausible_reach() const { return std::min(side_.reach.load(), reach_ceiling_); }
  void post(notice_kind kind, const endpoint& about = {}, std::uint32_t count = 0);

  /// Tells the client of the room that it asked for, and wakes its sleepers. Call it after any of
  /// the above, and after the send buffer's size has changed.
  signals announce(bool limits_changed = false);
  void wake_sleepers();

private:
  struct tracked_flow {
    flow_view view;
    std::uint32_t cancels = 0;
    std::uint32_t room_wanted = 0;
    bool congested = false;
    /// The `congestion_met` that the client has had its answer to.
    std::uint32_t congestion_told = 0;
  };

  result<> look_at(std::uint32_t slot, std::vector<flow_change>& changes);
  void resolve(std::uint32_t slot, outcome ending, std::uint64_t payload_bytes, cursor end,
               bool stops);
  void carry_out(const resolution& change);
  void note_event(std::uint32_t slot);
  /// For a flow that is not congested. Returns whether that is news to the client.
  bool tell_of_clearing(std::uint32_t slot);

  const mapping& memory_;
  header& state_;
  send_side& side_;
  area area_;
  std::vector<tracked_flow> flows_;
  /// Slots whose client was turned away and wants to hear of room.
  std::set<std::uint32_t> starved_;
  std::uint64_t outstanding_ = 0;
  std::uint64_t collected_ = 0;
  std::uint64_t failures_ = 0;
  std::uint32_t reach_ceiling_ = area_bytes;
  bool holds_back_ = false;
  bool progressed_ = false;
  bool wake_due_ = false;
  bool event_due_ = false;
};

} // namespace rdsd::channel
