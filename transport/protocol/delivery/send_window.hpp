#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/delivery/backlog_clock.hpp"
#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/wire/frame_writer.hpp"

#include <deque>
#include <map>
#include <optional>
#include <set>

namespace rdsd {

/// News for a flow's socket.
struct flow_outcome {
  flow_name name;
  flow_id flow{};
  /// Empty if the flow's queue is corrupt.
  std::optional<settlement> settled;
  /// The last packet that may refer to these datagrams.
  std::uint64_t packet_number = 0;
};

/// A change that must be in the journal before any frame or report that follows from it.
struct window_change {
  enum class kind : std::uint8_t { numbered, rewound, concluded };

  kind what{};
  socket_id sender{};
  flow_id flow{};
  /// The `count` datagrams before index `end`.
  std::uint32_t end = 0;
  std::uint32_t count = 0;
  /// Their first number, or the rewind's.
  sequence number = 0;
  outcome ending{};
  /// What they were numbered under.
  membership member;
};

/// Datagrams that our predecessor had numbered, and had no outcome for.
struct inherited_run {
  flow_name name;
  sequence first = 0;
  cursor start;
  cursor end;
  std::uint64_t payload_bytes = 0;
  send_terms terms;
  membership member;
};

/// Why a sender gives up on datagrams: the outcome of those that have not left, and of the others.
struct surrender {
  outcome unsent = outcome::refused_cancelled;
  outcome sent = outcome::in_doubt_cancelled;
};

/// The sending half of a connection. It numbers datagrams as they first leave, remembers where they
/// lie until the peer has settled them, and says what became of each, in order per flow.
///
/// It holds no payload. What it remembers is a *run* per frame: consecutive numbers of one flow.
class send_window {
public:
  /// New datagrams wait while this much is unacknowledged.
  static constexpr std::uint64_t max_bytes = 8U << 20;
  static constexpr std::size_t max_runs = 16384;
  /// `fill` stops at this size, which one more frame may exceed.
  static constexpr std::size_t packet_bytes = 256U << 10;
  static_assert(packet_bytes + max_frame_bytes + frame_writer::small_frame_bytes <=
                max_packet_bytes);
  /// Further pings from one port go unanswered while it has this many answers waiting.
  static constexpr std::uint32_t max_waiting_pongs = 65536;

  /// Further answers from the service port are dropped while this much is unacknowledged.
  static constexpr std::size_t max_answers = 256;
  static constexpr std::size_t max_answers_bytes = 1U << 20;

  struct tally {
    std::uint64_t sent = 0;
    std::uint64_t resent = 0;
    /// The payload of those `sent`.
    std::uint64_t bytes = 0;
  };

  /// What one call of `fill` keeps to. It takes at least one datagram whatever they say of frames.
  struct ration {
    std::size_t packet_bytes;
    /// For new datagrams that share a frame.
    std::uint64_t frame_bytes;
    /// It gives no number once `held_bytes` has reached this.
    std::uint64_t held_bytes;
    /// It begins no datagram in fragments that is longer.
    std::uint64_t long_bytes;
  };
  static constexpr ration full_ration{packet_bytes, fragment_bytes, UINT64_MAX, UINT64_MAX};

  /// Replaces any flow of that name.
  void open(const flow_name& name, flow_id id, std::shared_ptr<const datagram_source> source);
  /// The flow now reaches up to index `end`. `start` is given if it had nothing outstanding.
  /// What is new ages from `now`.
  void offer(const flow_name& name, std::optional<cursor> start, std::uint32_t end,
             std::optional<send_terms::time_point> now = {});
  /// Gives up on all before `end`, offered yet or not.
  void cancel(const flow_name& name, std::optional<cursor> start, cursor end, surrender why = {});
  /// For the flow's datagrams that have no number yet. The others keep what they first left with.
  void set_member(const flow_name& name, membership member);
  /// Drops the flow without a report, and lets go of its source.
  void close(const flow_name& name);
  /// Queues empty datagrams from the ping port. Returns how many.
  std::uint32_t answer_pings(std::uint16_t port, std::uint32_t count);
  /// Queues a datagram from the service port, unless too much of that is outstanding.
  bool answer(std::uint16_t port, std::vector<std::byte> content);

  /// Carries on from a predecessor, once the runs' flows are open. All other numbers below
  /// `next_number` become skips.
  void inherit(std::vector<inherited_run> runs, sequence next_number, send_terms::time_point now);

  /// A new link is up, and the peer has everything up to `received`.
  result<> resume(sequence received);
  /// The peer has lost its state: what was numbered is in doubt.
  void peer_restarted();
  /// Call it before output for each new link. A peer without partitions would take any datagram for
  /// that of a full member of the default one, so all others are refused here.
  void set_peer_has_partitions(bool has_them);
  /// A repeated or stale ack or refusal changes nothing.
  result<> on_ack(sequence acknowledged);
  result<> on_refusal(const refusal_frame& refusal);
  /// For a peer that is never told of skips: settles those that come first and have had their turn.
  void pass_over_skips();
  /// Returns whether that is news.
  bool set_congested(std::uint16_t port, bool congested);

  bool has_output();
  /// Some of the output has its numbers already.
  bool has_numbered_output() const { return unsent_ < runs_.size(); }
  /// The length of the datagram whose first fragment comes next, and of the one that has left in
  /// part. Each is 0 if there is none.
  std::uint64_t long_bytes() const;
  std::uint64_t partial_bytes() const { return fragment_offset_ != 0 ? partial_bytes_ : 0; }
  /// Nothing of the flow waits, and the peer has settled all of its numbers, skips too.
  bool is_drained(const flow_name& name) const;
  /// The datagrams that have a number and no outcome, as they are on the wire.
  std::uint64_t held_bytes() const { return bytes_; }
  /// Writes what must be sent again, and then new datagrams, one run per flow in turn.
  tally fill(run_writer& out, std::uint64_t packet_number, send_terms::time_point now = {},
             const ration& most = full_ration);
  /// Outcomes that the caller has yet to take.
  std::deque<flow_outcome>& outcomes() { return outcomes_; }
  std::vector<window_change>& changes() { return changes_; }

  /// The oldest number that the peer has not settled, and the last that has left whole.
  sequence base() const { return runs_.empty() ? next_number_ : runs_.front().first; }
  sequence highest_sent() const { return highest_sent_; }
  sequence last_number() const { return next_number_ - 1; }
  bool has_numbers_in_flight() const { return base() <= highest_sent_; }
  /// Sockets' datagrams that have no outcome yet, and those of them that have no number either.
  std::uint64_t outstanding() const { return outstanding_; }
  std::uint64_t waiting() const;
  /// How long ago the oldest that is outstanding was offered.
  send_terms::time_point::duration longest_wait(send_terms::time_point now) const;
  const std::set<std::uint16_t>& congested_ports() const { return congested_; }

private:
  struct flow {
    flow_name name;
    flow_id id{};
    /// Empty once closed. The flow itself stays for as long as a run or `ready_` names it.
    std::shared_ptr<const datagram_source> source;
    /// The first datagram without a number, and the index behind the last.
    cursor next;
    std::uint32_t end = 0;
    std::uint32_t runs = 0;
    /// What its live runs hold.
    std::uint32_t numbered = 0;
    std::uint64_t bytes = 0;
    /// Cut after a busy refusal, and doubled by each round of acks, so that many senders to one
    /// slow port do not keep overrunning it.
    std::uint64_t allowance = max_bytes;
    /// Busy refusals before this number have been dealt with.
    sequence last_rewind = 0;
    bool queued = false;
    /// It has met a datagram whose deadline has passed. The socket gives that up once it is oldest.
    bool stalled = false;
    /// A failure has stopped it, until it has been idle.
    bool halted = false;
    membership member;
    backlog_clock offered;

    std::uint32_t oldest() const { return next.index - numbered; }
    std::uint32_t waiting() const { return end - next.index; }
    bool is_internal() const { return name.sender == socket_id{}; }
  };

  struct run {
    segment_kind kind = segment_kind::datagrams;
    sequence first = 0;
    std::uint32_t count = 0;
    flow* owner = nullptr;
    cursor start;
    cursor end;
    std::uint64_t payload_bytes = 0;
    std::uint64_t packet_number = 0;
    send_terms terms;
    /// If set, it may have been resent as a skip, and this is its outcome whatever the peer says.
    std::optional<outcome> doom;
    membership member;

    bool is_live() const { return kind == segment_kind::datagrams; }
    std::uint64_t bytes() const { return payload_bytes + count * length_prefix_bytes; }
  };

  flow* find_open(const flow_name& name);
  bool can_send(const flow& each) const;
  /// Whether partitions keep what the flow has waiting from leaving this node.
  bool is_barred(const flow& each) const {
    return each.member != membership{} && each.name.destination_port > service_port &&
           (each.member == no_membership || !peer_has_partitions_);
  }
  /// Refuses the first of those, which reach up to `end`.
  void refuse_barred(flow& each, cursor end, bool stops_flow);
  /// Call it after any change to a flow, which may be gone afterwards.
  void review(flow& each);
  void append(const run& numbers);
  void settle_through(sequence last, outcome ending);
  bool split_front(std::uint32_t count);
  void uncount(const run& numbers);
  /// Turns the flow's live runs into skips, and returns where the first of them began.
  cursor withdraw(flow& each);
  /// Puts the flow's live runs that begin before index `end` in doubt.
  void abandon(flow& each, std::uint32_t end, outcome ending);
  void conclude(const run& done, outcome ending);
  void doom(std::size_t index);
  void rewind(flow& each);
  void report(flow& each, const settlement& settled, std::uint64_t packet_number);
  void drop(flow& each);
  void drop_corrupt(flow& each);

  // In send_window_output.cpp.
  void number_next(flow& each, std::uint64_t room, run_writer& out, send_terms::time_point now);
  void write_unsent(run_writer& out, send_terms::time_point now);
  void write_data(const run& numbers, std::span<const queued_datagram> datagrams, run_writer& out);
  void finish_run();
  static std::optional<std::span<const queued_datagram>> reread(const run& numbers,
                                                                std::uint32_t count);
  static std::uint64_t payload_of(std::span<const queued_datagram> datagrams);

  std::map<flow_name, flow> flows_;
  std::deque<flow*> ready_;
  std::deque<run> runs_;
  /// The first run that this link has not carried whole, and how much of its one datagram it has.
  std::size_t unsent_ = 0;
  std::uint32_t fragment_offset_ = 0;
  std::uint32_t partial_bytes_ = 0;
  sequence next_number_ = 1;
  sequence highest_sent_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t outstanding_ = 0;
  std::uint64_t latest_packet_ = 0;
  tally tally_;
  bool peer_has_partitions_ = false;
  std::set<std::uint16_t> congested_;
  std::deque<flow_outcome> outcomes_;
  std::vector<window_change> changes_;
};

} // namespace rdsd
