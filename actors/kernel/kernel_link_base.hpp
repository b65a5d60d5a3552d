#pragma once

#include "actors/kernel/unfinished_work.hpp"
#include "actors/link/stranger_pass.hpp"
#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"

namespace rdsd {

/// A closing link has waited for `close_patience`.
struct patience_over {};

/// The part of a kernel link's actor that is the same on TCP and RDMA: finding its connection, and
/// handing that what arrives. A transport derives from it, moves messages, and reports what
/// happens.
class kernel_link_base {
public:
  static constexpr std::string_view kind = "kernel link";
  /// A transport fails the link rather than queue more than this.
  static constexpr std::size_t max_queued_bytes = std::size_t{64} << 20;
  /// How long a closing link waits for proof of what it sent, and on TCP then for the kernel's own
  /// close.
  static constexpr std::chrono::milliseconds close_patience{500};

  kernel_link_base(const kernel_link_base&) = delete;
  kernel_link_base& operator=(const kernel_link_base&) = delete;

  void on(transmit& message);
  void on(return_borrowed& message);
  void on(kernel_link_adopt& message);
  void on(link_pause& message);
  void on(link_close& message);
  void on(handshake_overdue& message);

protected:
  /// `dial` is empty if the link was accepted. Unless it is adopted or queued within the connect
  /// timeout, it fails.
  kernel_link_base(rt::self<kernel_link_actor> self, node_context& node, transport_kind transport,
                   rt::envelope<dial_ended> dial);
  virtual ~kernel_link_base() = default;

  /// Queues whole messages, each a header and its payload. A control packet may overtake others
  /// that have not begun. Destroy a packet once its bytes are no longer needed.
  virtual void send(packet content) = 0;
  /// Calls `return_borrowed` on every queued packet.
  virtual void copy_queued_packets() = 0;
  /// A link starts paused. A paused one leaves what arrives with the network, and goes on sending.
  virtual void set_paused(bool paused) = 0;
  /// The link is not wanted any more. Call `fail` once that loses nothing. It may be called again,
  /// which means that there is no more reason to wait for what we sent.
  virtual void close(failure cause) { fail(std::move(cause)); }
  /// Called once. Drop all packets now, and quit the actor as soon as that is safe.
  virtual void shut_down() = 0;

  /// Call it once for an accepted link, before anything is spent on it. Fail the link if it fails.
  result<> arrived_from(const endpoint& remote);
  /// The transport can carry messages. Call it once.
  void established(const connection_key& key, const endpoint& local, const endpoint& remote);
  /// Takes the next bytes of a stream of headers and payloads, and keeps no reference to them. The
  /// link may have failed afterwards.
  void received(byte_view bytes);
  /// RDMA's frames say this.
  void acknowledged(sequence ack) { input_.ack = std::max(input_.ack, ack); }
  /// Call it after a batch of those two. Until the link is adopted, the input waits here.
  void hand_over();
  void announce_closing();
  /// Ends the link. Only the first cause counts. Code EPROTO means that the peer sent something
  /// malformed, and is counted as that.
  void fail(failure cause);
  bool has_failed() const { return failed_; }
  bool was_dialed() const { return info_.dialed; }
  bool is_adopted() const { return static_cast<bool>(connection_); }

  node_context& node() const { return node_; }

private:
  void stop_being_a_stranger();

  rt::self<kernel_link_actor> self_;
  node_context& node_;
  unfinished_work mark_;
  kernel_link info_;
  rt::envelope<dial_ended> dial_ended_;
  // Destroyed bottom-up: the connection hears of the end before the group lets the next link in.
  rt::envelope<link_closed> closed_;
  rt::envelope<kernel_link_lost> lost_;
  connection_actor connection_;
  rt::timer handshake_timer_;
  kernel::reader reader_;
  kernel::input input_;
  stranger_pass stranger_;
  bool failed_ = false;
};

} // namespace rdsd
