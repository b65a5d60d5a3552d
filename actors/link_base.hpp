#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/frame_reader.hpp"

#include <map>

namespace rdsd {

/// The part of a link actor that is the same on every transport: hellos, frames, and handing each
/// connection its share. A transport derives from it, moves packets, and reports what happens.
class link_base {
public:
  static constexpr std::string_view kind = "link";
  /// Accepted links that may await adoption at once. Further ones are closed on arrival.
  static constexpr std::size_t max_strangers = 1024;
  /// A transport fails the link rather than queue more than this: the peer has stopped reading
  /// and yet keeps us answering.
  static constexpr std::size_t max_queued_bytes = std::size_t{256} << 20;

  link_base(const link_base&) = delete;
  link_base& operator=(const link_base&) = delete;

  void on(transmit& message);
  void on(return_borrowed& message);
  void on(link_attach& message);
  void on(link_adopt& message);
  void on(link_close& message);
  void on(handshake_overdue& message);

protected:
  /// Without a plan the link was accepted. `node.settings.connect_timeout` starts to run.
  link_base(rt::self<link_actor> self, node_context& node, transport_kind transport,
            std::optional<dial_plan> plan);
  virtual ~link_base();

  /// Queues a packet. Destroy it once its bytes are no longer needed: that lets its sender go on.
  virtual void send(packet content) = 0;
  /// Calls `return_borrowed` on every queued packet.
  virtual void copy_queued_packets() = 0;
  /// Called once. Drop all packets now, and quit the actor as soon as that is safe.
  virtual void shut_down() = 0;

  /// The transport can carry bytes. Call it once, before `received`.
  void connected(const endpoint& local, const endpoint& remote);
  /// Takes the whole frames at the start of `input`, which lies in `owner`, and returns how many
  /// bytes they took. The link may have failed afterwards.
  std::size_t received(const block& owner, byte_view input);
  /// Ends the link and tells its group. Only the first cause counts. Code EPROTO means that the
  /// peer sent something malformed, and is counted as that.
  void fail(failure cause);
  bool has_failed() const { return failed_; }

  node_context& node() const { return node_; }

private:
  /// Where the frames with one of the peer's tags go. They wait here while there is no actor.
  struct route {
    connection_key key;
    connection_actor connection;
    std::vector<frame> frames;
  };

  std::size_t take_hello(byte_view input);
  result<> sort(tagged_frame& arrived);
  result<> open_route(connection_tag tag, sync_frame& sync);
  void hand_over(route& target);
  void stop_being_stranger();

  rt::self<link_actor> self_;
  node_context& node_;
  greeted_link info_;
  rt::envelope<dial_ended> dial_ended_;
  rt::envelope<link_closed> closed_;
  rt::timer handshake_timer_;
  frame_reader reader_;
  std::vector<tagged_frame> arrived_;
  std::vector<route*> touched_;
  std::map<connection_tag, route> routes_;
  std::map<connection_key, connection_actor> attached_;
  bool greeted_ = false;
  bool stranger_ = false;
  bool failed_ = false;
};

} // namespace rdsd
