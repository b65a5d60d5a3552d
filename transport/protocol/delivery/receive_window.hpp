#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <deque>
#include <map>
#include <optional>
#include <set>

namespace rdsd {

/// The receiving half of a connection. It drops duplicates, sorts what is new into a queue per
/// port, and works out from the sockets' verdicts what may be acknowledged and what must be
/// refused.
class receive_window {
public:
  /// A sender within its own limits never comes near these.
  static constexpr std::size_t max_refusals = 65536;
  static constexpr std::size_t max_blocked_flows = 65536;
  /// Each may be a range in the journal until the sender confirms it.
  static constexpr std::size_t max_unconfirmed_segments = 131072;

  struct batch {
    std::uint16_t port = 0;
    std::vector<segment> segments;
  };

  /// What has happened since it was last asked.
  struct tally {
    std::uint64_t duplicates = 0;
    std::uint64_t no_socket = 0;
    std::uint64_t busy = 0;
    std::uint64_t settled_bytes = 0;
    /// Datagrams that are new to this window, and their payload.
    std::uint64_t arrived = 0;
    std::uint64_t arrived_bytes = 0;
  };

  /// Forgets everything, for a sender that is new or has lost its state.
  void restart(sequence base);
  /// Our predecessor finished these numbers. When they come again they end as they did then.
  void recall(sequence first, std::uint64_t count, std::optional<refusal_reason> refusal);
  /// A peer that knows nothing of partitions is told that what they refuse has found no socket.
  void set_peer_has_partitions(bool has_them);
  /// On a new link: the sender goes on from `base`, and will not send what we lack below it.
  void resume(sequence base);
  /// The sender has dealt with all below `base`, so refusals of those need not be kept.
  void confirm(sequence base);
  sequence confirmed() const { return confirmed_; }
  result<> accept(segment arrived);

  /// Something for a port that has no batch out. Each batch must come back through `on_verdict`.
  std::optional<batch> next_batch();
  /// The socket took the first `accepted` datagrams of the segments that it has not flagged as
  /// foreign. After `intake::closed` the rest come again.
  void on_verdict(batch returned, std::uint64_t accepted, intake ending);

  /// Whether the batch that `port` has out is from before a restart.
  bool is_stale(std::uint16_t port) const { return queues_.at(port).batch_is_stale; }

  /// The last number that has arrived.
  sequence received() const { return expected_ - 1; }
  /// The last number that may be acknowledged, once all refusals up to it have been sent.
  sequence settled() const { return settled_; }
  /// Those that the sender has not confirmed. Each new link must carry them all.
  const std::deque<refusal_frame>& kept_refusals() const { return kept_; }
  std::vector<refusal_frame> take_new_refusals() { return std::exchange(new_refusals_, {}); }
  tally take_tally() { return std::exchange(tally_, {}); }

private:
  struct port_queue {
    std::vector<segment> waiting;
    bool has_batch_out = false;
    /// The batch is from before a restart.
    bool batch_is_stale = false;
  };

  struct finished_range {
    std::uint64_t count = 0;
    std::optional<refusal_reason> refusal;
  };

  void finish_recalled(segment& arrived);
  void enqueue(segment arrived);
  std::vector<segment> take_deliverable(port_queue& from);
  void refuse_busy(const segment& numbers);
  void finish(sequence first, finished_range range);
  void settle(finished_range range);

  sequence expected_ = 1;
  sequence settled_ = 0;
  sequence confirmed_ = 0;
  /// How many segments have come since `mark_` was the next number. Confirming that moves it on.
  sequence mark_ = 0;
  std::size_t since_mark_ = 0;
  std::map<sequence, finished_range> recalled_;
  /// Only ports with something waiting or out.
  std::map<std::uint16_t, port_queue> queues_;
  std::vector<std::uint16_t> ready_ports_;
  /// Finished out of turn, because another port's verdict is slower.
  std::map<sequence, finished_range> early_;
  /// Flows that were refused as busy or stopped, and whose sender has not rewound them yet.
  std::set<flow_name> blocked_;
  std::deque<refusal_frame> kept_;
  std::vector<refusal_frame> new_refusals_;
  tally tally_;
  bool peer_has_partitions_ = false;
};

} // namespace rdsd
