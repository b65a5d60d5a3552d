#pragma once

#include "actors/connection/connection_parts.hpp"
#include "actors/kernel/kernel_intake.hpp"
#include "actors/kernel/unfinished_work.hpp"
#include "transport/protocol/kernel/bearer_choice.hpp"
#include "transport/protocol/kernel/link_acks.hpp"
#include "transport/protocol/kernel/outlet.hpp"
#include "transport/protocol/kernel/writer.hpp"

namespace rdsd {

/// The part of a connection actor that serves a Linux kernel over its links.
///
/// A kernel may keep a TCP link and an RDMA link at once, and numbers them apart. Both are read.
/// Our datagrams go over one, the *bearer*, which changes only while none is in flight.
class connection_lines {
public:
  explicit connection_lines(const connection_parts& parts);

  /// Carries on from what the journal has.
  void inherit(const journal::connection_image& known);
  /// The peer is a kernel from now on, or is not any more.
  void meet(transport_kind bearer);
  void part();
  bool is_met() const { return state_.offset != 0; }

  void on(kernel_link_ready& message);
  void on(kernel_input& message);
  void on(const kernel_link_closing& message);
  void on(const kernel_link_lost& message);
  void on(const packet_sent& message);
  kernel_intake& intake() { return intake_; }

  /// Does all that has become possible. Unless it `may_send`, it only delivers.
  void advance(bool may_send);

  bool has_bearer() const { return lines_.at(state_.bearer).has_value(); }
  /// A kernel at the higher address does not ask again for a TCP link that it has lost, however
  /// much it still has to send.
  bool must_call() const;
  sequence received() const { return intake_.received(bearer()); }

private:
  struct line {
    kernel_link_actor link;
    link_id id{};
    transport_kind transport{};
    rt::envelope<link_close> close;
    kernel::outlet outlet;
    /// Those that the link still has.
    std::set<std::uint64_t> packets;
    std::uint64_t map_packet = 0;
    bool owes_map = true;
    bool owes_probe = false;
    bool owes_probe_answer = false;
    bool is_paused = false;
    bool is_closing = false;
    /// Over TCP nothing is acknowledged.
    kernel::link_acks acks;
  };

  transport_kind bearer() const { return static_cast<transport_kind>(state_.bearer); }
  link_path path_over(transport_kind transport) const {
    return {{parts_.key.local, parts_.key.remote}, transport};
  }
  line* find(link_id id);
  void write_journal();
  void take_pongs(line* from, segment& pongs);
  void settle_through(sequence number);
  std::optional<transport_kind> best_transport() const;
  void choose_bearer();
  void carry_on(line& next);
  void serve(line& each);
  void see_out(line& each);
  bool send_packet(line& each, bool with_data, bool hurry);
  void send(line& each, packet content);
  sequence ack_for(const line& each) const;
  void owe_ack(line& each);
  std::uint16_t next_proof_port();
  void check_at(link_time due);

  connection_parts parts_;
  journal::kernel_met state_;
  kernel_intake intake_;
  /// By transport.
  std::array<std::optional<line>, 2> lines_;
  std::uint16_t proof_port_;
  kernel::bearer_choice choice_;
  std::optional<unfinished_work> mark_;
  rt::timer timer_;
  link_time timer_due_;
};

} // namespace rdsd
