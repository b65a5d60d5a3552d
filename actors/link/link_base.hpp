#pragma once

#include "actors/classes/link_turns.hpp"
#include "actors/link/link_routes.hpp"
#include "actors/link/stranger_pass.hpp"
#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/links/link_pulse.hpp"
#include "transport/protocol/wire/frame_reader.hpp"
#include "transport/security/link_opening.hpp"

namespace rdsd {

/// The part of a link actor that is the same on every transport: its opening, frames, probes,
/// and handing each connection its share. A transport derives from it, moves packets, and reports
/// what happens.
class link_base {
public:
  static constexpr std::string_view kind = "link";
  /// A transport fails the link rather than queue more than this: the peer has stopped reading
  /// and yet keeps us answering.
  static constexpr std::size_t max_queued_bytes = std::size_t{256} << 20;
  /// Each of these makes work for the link's group, and a peer that behaves sends far fewer.
  static constexpr std::size_t max_group_frames_per_second = 32 * max_connections_per_peer;

  link_base(const link_base&) = delete;
  link_base& operator=(const link_base&) = delete;

  void on(transmit& message);
  void on(return_borrowed& message);
  void on(turn_wish& message);
  void on(turn_over& message);
  void on(turn_due& /*message*/) { offer_turn(); }
  void on(link_attach& message);
  void on(link_check& message);
  void on(link_adopt& message);
  void on(link_close& message);
  void on(handshake_overdue& message);

protected:
  /// Without a plan the link was accepted. The time for the handshake starts to run.
  link_base(rt::self<link_actor> self, node_context& node, transport_kind transport,
            std::optional<dial_plan> plan);
  virtual ~link_base() = default;

  /// Queues a packet. Destroy it once its bytes are no longer needed: that lets its sender go on.
  virtual void send(packet content) = 0;
  /// Calls `return_borrowed` on every queued packet.
  virtual void copy_queued_packets() = 0;
  /// Called once. Drop all packets now, and quit the actor as soon as that is safe.
  virtual void shut_down() = 0;
  /// Whether no packet is queued, and so little waits below that a turn of this size is due. If
  /// not, the transport calls `offer_turn` when that may have changed.
  virtual bool has_room_for_turn(std::size_t bytes) = 0;
  /// No more turns are given, so the queue below may be long again.
  virtual void end_turns() {}
  /// For an accepted link, whose packets must have the mark that the dialer's have.
  virtual void mark_packets(std::uint8_t /*dscp*/) {}

  void offer_turn() {
    if (turns_)
      give_turn();
  }

  /// The transport can carry bytes. Call it once, before `received`. Fail the link if it fails.
  result<> connected(const endpoint& local, const endpoint& remote);
  /// Takes the whole frames at the start of `input`, which lies in `owner`, and returns how many
  /// bytes they took. The link may have failed afterwards.
  std::size_t received(const block& owner, byte_view input);
  /// Bytes have come that are not yet a whole frame.
  void received_part();
  /// Once `received` has taken the hello, this may have the session through which the transport
  /// must pass all further bytes. `received` has then taken nothing behind the hello.
  std::unique_ptr<tls_session> take_cipher();
  /// Ends the link and tells its group. Only the first cause counts. Code EPROTO means that the
  /// peer sent something malformed, and is counted as that.
  void fail(failure cause);
  bool has_failed() const { return failed_; }
  /// Ends a link that has had no hello and has not failed: it is a kernel's. Returns its dial's
  /// end.
  rt::envelope<dial_ended> give_way();
  bool has_hello() const { return greeted_; }
  const greeted_link& info() const { return info_; }
  std::chrono::milliseconds handshake_timeout() const { return timeout_; }

  /// Of its probes, or 0 before the first echo.
  link_time::duration least_round_trip() const { return pulse_.least_round_trip(); }

  node_context& node() const { return node_; }

private:
  std::size_t take_opening(byte_view input);
  void take_hello(const hello& said);
  void send_frames(byte_view frames);
  result<std::size_t> take_frames(const block& owner, byte_view input);
  result<> take_link_frame(link_frame& content);
  result<> take(const open_frame& open) { return routes_.expect(open); }
  result<> take(const leave_frame& leave);
  result<> take(const probe_frame& probe);
  result<> take(const echo_frame& echo);
  result<> take(roster_frame& roster);
  result<> take(const drop_frame& drop);
  void note_heard();
  void say(const link_frame& content);
  void pass_on_news();
  bool has_groups() const {
    return (info_.theirs.features & node_.features & feature_link_groups) != 0;
  }
  void offer_sign_of_life();
  void give_turn();

  rt::self<link_actor> self_;
  node_context& node_;
  greeted_link info_;
  rt::envelope<dial_ended> dial_ended_;
  rt::envelope<link_closed> closed_;
  stranger_pass stranger_;
  /// Until the link is adopted.
  std::unique_ptr<link_opening> opening_;
  /// The peer has been told this, and should hang up.
  std::optional<failure> refusal_;
  rt::timer handshake_timer_;
  frame_reader reader_;
  std::vector<tagged_frame> arrived_;
  link_routes routes_;
  link_pulse pulse_;
  std::unique_ptr<link_turns> turns_;
  link_group_actor group_;
  /// What the group has yet to be told.
  link_news news_;
  std::size_t group_frames_ = 0;
  rt::clock::time_point group_frames_since_;
  std::chrono::milliseconds timeout_;
  std::uint64_t expected_incarnation_ = 0;
  bool greeted_ = false;
  bool failed_ = false;
};

} // namespace rdsd
