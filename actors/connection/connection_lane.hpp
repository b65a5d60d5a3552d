#pragma once

#include "actors/classes/lane_turns.hpp"
#include "actors/connection/connection_parts.hpp"
#include "transport/protocol/delivery/ack_book.hpp"

namespace rdsd {

/// The part of a connection actor that writes its frames to a native link, and keeps what holds
/// only for as long as it stays on that link.
class connection_lane {
public:
  /// A link whose far end has vanished looks like an idle one until something is written to it. Not
  /// every peer can be probed, so an ack is sent after this many checks without progress.
  static constexpr unsigned stalls_per_ack = 20;

  explicit connection_lane(const connection_parts& parts) : parts_(parts) {}

  /// Sends our sync.
  void begin(link_group_actor group, const link_ready& message);
  /// The peer's sync has arrived, with this base.
  void resume_from(sequence base);
  void end() { stay_ = {}; }

  link_id link() const { return stay_.link; }
  bool has_link() const { return stay_.link != link_id{}; }
  bool is_synced() const { return stay_.is_synced; }
  bool is_sync_overdue() const;
  ack_book& acks() { return stay_.acks; }

  /// Sends the receiver's news and these refusals, and then as much data as the link should have.
  /// While the node has classes, data waits for a turn.
  void send_output(const std::vector<refusal_frame>& refusals);
  void owe_ack(std::size_t new_bytes);
  void on(const packet_sent& message);
  void on(turn_granted& message);
  void count_received(std::uint64_t datagrams, std::uint64_t bytes);
  void time_ack(sequence acknowledged) {
    if (stay_.timed != 0 && acknowledged >= stay_.timed) {
      parts_.meter.round_trips.add(parts_.self.now() - stay_.timed_since);
      stay_.timed = 0;
    }
  }

  /// Senders wait for that news without probing, so it is for us to find that the link is dead.
  void note_cleared_port() { stay_.has_cleared_port = true; }
  /// Datagrams that wait for a congested port do not count: no link is to blame for those.
  /// Those that wait for a turn do, since the link may be stuck. A sound one answers the probe.
  bool expects_answer() const;
  /// For each check of progress. A slow one stands for `stalls_per_ack` others.
  void check(bool is_stalled, bool awaits_peer, bool is_slow);

private:
  struct stay {
    link_group_actor group;
    link_id link{};
    connection_tag tag{};
    rt::clock::time_point since;
    std::uint64_t first_packet = 0;
    link_actor link_handle;
    /// Only while the node has classes.
    std::unique_ptr<lane_turns> turns;
    std::size_t packets = 0;
    unsigned stalls = 0;
    ack_book acks;
    bool is_synced = false;
    bool has_cleared_port = false;
    bool machine_has_ack = false;
    /// The number whose round trip is being measured, or 0. It has left on this link alone.
    sequence timed = 0;
    rt::clock::time_point timed_since;
  };

  send_window& sending() const { return parts_.sender.window(); }
  receive_window& receiving() const { return parts_.receiver.window(); }
  template <class Frame>
  void send_alone(const Frame& control);
  template <class Frames>
  void send_control(const Frames& frames);
  void send_data(turn_granted* turn = nullptr);
  void report_load();
  /// Null unless the node has classes.
  class_counter_set* class_counts() const;

  connection_parts parts_;
  stay stay_;
  /// Of the latest link, even once the stay has ended.
  link_path path_;
};

} // namespace rdsd
