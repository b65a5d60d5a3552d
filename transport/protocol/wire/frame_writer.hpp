#pragma once

#include "api/base/codec.hpp"
#include "transport/protocol/delivery/run_writer.hpp"
#include "transport/protocol/wire/packet.hpp"

namespace rdsd {

/// Builds a packet from frames of one connection. Small payloads are copied into it; large ones
/// are borrowed, so that they go from the sender's channel straight to the link.
class frame_writer final : public run_writer {
public:
  /// Enough for any frame without payload, other than a sync or a closed frame.
  static constexpr std::size_t small_frame_bytes = 48;

  /// Enough for that frame.
  static std::size_t room_for(const sync_frame& sync) {
    return 2 * small_frame_bytes + sync.congested_ports.size() * sizeof(std::uint16_t);
  }
  static std::size_t room_for(const closed_frame& closed) {
    return small_frame_bytes + closed.unread.size() * (sizeof(socket_id) + sizeof(std::uint32_t));
  }

  /// The caller keeps the packet's size within `capacity`.
  frame_writer(connection_tag tag, std::size_t capacity);

  std::size_t size() const override { return packet_.size + unsealed().size(); }
  bool borrows() const { return !packet_.lenders.empty(); }
  /// A multiple of `fragment_step_bytes`, up to `fragment_bytes`.
  void shorten_fragments(std::uint32_t bytes) { fragment_bytes_ = bytes; }

  void write(const sync_frame& sync);
  void write(const ack_frame& ack);
  void write(const refusal_frame& refusal);
  void write(const congestion_frame& change);
  void write(const closed_frame& closed);
  void write_skip(sequence first, std::uint32_t count) override;
  void write_rewind(sequence number, const flow_name& flow) override;
  void write_datagrams(sequence first, const flow_name& flow,
                       std::span<const queued_datagram> datagrams,
                       const std::shared_ptr<const lender>& owner, bool stops_flow) override;
  std::uint32_t write_fragment(sequence number, const flow_name& flow, byte_view payload,
                               std::uint32_t offset, const std::shared_ptr<const lender>& owner,
                               bool stops_flow) override;

  packet finish_data() &&;
  packet finish_control() &&;

private:
  void begin(frame_type type, std::uint8_t flags = 0);
  void begin_payload(frame_type type, bool stops_flow);
  void end();
  void put(const flow_name& flow);
  void borrow(byte_view payload, const std::shared_ptr<const lender>& owner);
  byte_view unsealed() const { return {unsealed_begin_, out_.position()}; }
  void seal();

  connection_tag tag_;
  packet packet_;
  byte_writer out_;
  /// Written bytes from here on are not yet among the packet's parts.
  std::byte* unsealed_begin_;
  /// The open frame: where its length goes, and the packet's size when its body began.
  std::byte* length_field_ = nullptr;
  std::size_t body_begin_ = 0;
  std::uint32_t fragment_bytes_ = fragment_bytes;
};

} // namespace rdsd
