#pragma once

#include "transport/protocol/delivery/run_writer.hpp"
#include "transport/protocol/kernel/header.hpp"
#include "transport/protocol/wire/packet.hpp"

#include <optional>
#include <set>

namespace rdsd::kernel {

/// How a connection's numbers appear on the wire. Datagrams get the even places, which leaves one
/// behind each for pings of the node's own: Linux allows gaps.
struct numbering {
  /// Above all numbers that this address has ever sent, since it is read off the clock.
  sequence offset = 0;

  sequence of(sequence datagram) const { return offset + 2 * datagram; }
  sequence behind(sequence datagram) const { return of(datagram) + 1; }
  /// The last datagram that an ack covers, or 0.
  sequence covered_by(sequence ack) const { return ack > offset ? (ack - offset) / 2 : 0; }
};

/// Builds a packet of whole messages, each a header and its payload.
class writer final : public run_writer {
public:
  /// Datagrams up to `resend_through` may have been sent on an earlier link. `ack` is RDMA's.
  writer(numbering wire, sequence resend_through, sequence ack)
      : wire_(wire), resend_through_(resend_through), ack_(ack) {}

  static packet map_of(const std::set<std::uint16_t>& congested_ports, sequence ack);
  static packet bare_ack(sequence ack);

  std::size_t size() const override { return copied_ + borrowed_bytes_; }
  bool borrows() const { return !borrowed_.empty(); }
  /// The last number that it has been given, whether that made a message or a gap.
  sequence last_number() const { return last_number_; }

  void write_datagrams(sequence first, const flow_name& flow,
                       std::span<const queued_datagram> datagrams,
                       const std::shared_ptr<const lender>& owner, bool stops_flow) override;
  /// Messages do not interleave, so this writes all of `payload`.
  std::uint32_t write_fragment(sequence number, const flow_name& flow, byte_view payload,
                               std::uint32_t offset, const std::shared_ptr<const lender>& owner,
                               bool stops_flow) override;
  void write_skip(sequence first, std::uint32_t count) override {
    last_number_ = first + count - 1;
  }
  void write_rewind(sequence number, const flow_name& /*flow*/) override { last_number_ = number; }

  /// These take the place behind datagram `position`.
  void write_ping(sequence position, std::uint16_t source_port);
  void write_probe(sequence position);
  void write_probe_answer(sequence position);
  /// Flags the last message, if there is one.
  void require_ack();

  packet finish() &&;

private:
  struct loan {
    /// How many copied bytes come before it.
    std::size_t place = 0;
    byte_view payload;
  };

  void write(sequence number, const flow_name& flow, byte_view payload,
             const std::shared_ptr<const lender>& owner);
  void write(const header& next);
  std::span<std::byte> extend(std::size_t bytes);

  numbering wire_;
  sequence resend_through_;
  sequence ack_;
  sequence last_number_ = 0;
  packet packet_;
  std::size_t copied_ = 0;
  std::optional<std::size_t> last_header_;
  std::vector<loan> borrowed_;
  std::size_t borrowed_bytes_ = 0;
};

} // namespace rdsd::kernel
