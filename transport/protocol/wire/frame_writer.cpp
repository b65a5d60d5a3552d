#include "transport/protocol/wire/frame_writer.hpp"

namespace rdsd {
namespace {

void patch(std::byte* field, std::size_t value) {
  byte_writer{{field, sizeof(std::uint32_t)}}.put(static_cast<std::uint32_t>(value));
}

} // namespace

frame_writer::frame_writer(connection_tag tag, std::size_t capacity)
    : tag_(tag), packet_{.storage = block{capacity}}, out_(packet_.storage.bytes()),
      unsealed_begin_(out_.position()) {}

void frame_writer::write(const sync_frame& sync) {
  begin(frame_type::sync);
  out_.put(std::as_bytes(std::span{sync.key.local.bytes}))
      .put(std::as_bytes(std::span{sync.key.remote.bytes}))
      .put(sync.key.traffic_class)
      .put(sync.epoch)
      .put(sync.peer_epoch)
      .put(sync.base)
      .put(sync.received);
  for (const auto port : sync.congested_ports)
    out_.put(port);
  end();
}

void frame_writer::write(const ack_frame& ack) {
  begin(frame_type::ack);
  out_.put(ack.acknowledged).put(ack.base).put(ack.wanted);
  end();
}

void frame_writer::write(const refusal_frame& refusal) {
  begin(frame_type::refusal);
  out_.put(refusal.first).put(refusal.count).put(refusal.reason);
  end();
}

void frame_writer::write(const congestion_frame& change) {
  begin(frame_type::congestion);
  out_.put(change.port).put(static_cast<std::uint8_t>(change.congested));
  end();
}

void frame_writer::write(const closed_frame& closed) {
  begin(frame_type::closed);
  out_.put(closed.port);
  for (const auto& [sender, count] : closed.unread)
    out_.put(sender).put(count);
  end();
}

void frame_writer::write_skip(sequence first, std::uint32_t count) {
  begin(frame_type::skip);
  out_.put(first).put(count);
  end();
}

void frame_writer::write_rewind(sequence number, const flow_name& flow) {
  begin(frame_type::rewind);
  out_.put(number);
  put(flow);
  end();
}

std::uint32_t frame_writer::write_fragment(sequence number, const flow_name& flow,
                                           byte_view payload, std::uint32_t offset,
                                           const std::shared_ptr<const lender>& owner,
                                           bool stops_flow) {
  const auto total = static_cast<std::uint32_t>(payload.size());
  const auto length = std::min(fragment_bytes_, total - offset);
  begin_payload(frame_type::fragment, stops_flow);
  out_.put(number);
  put(flow);
  out_.put(total).put(offset);
  if (const auto part = payload.subspan(offset, length); part.size() < borrow_from_bytes)
    out_.put(part);
  else
    borrow(part, owner);
  end();
  return offset + length;
}

void frame_writer::write_datagrams(sequence first, const flow_name& flow,
                                   std::span<const queued_datagram> datagrams,
                                   const std::shared_ptr<const lender>& owner, bool stops_flow) {
  begin_payload(frame_type::data, stops_flow);
  out_.put(first);
  put(flow);
  out_.put(static_cast<std::uint32_t>(datagrams.size()));
  auto out = out_; // A copy can stay in registers.
  for (const auto& each : datagrams) {
    const auto payload = each.payload;
    out.put(static_cast<std::uint32_t>(payload.size()));
    if (payload.size() < borrow_from_bytes) [[likely]] {
      out.put(payload);
    } else {
      out_ = out;
      borrow(payload, owner);
    }
  }
  out_ = out;
  end();
}

packet frame_writer::finish_data() && {
  seal();
  return std::move(packet_);
}

packet frame_writer::finish_control() && {
  packet_.control = true;
  return std::move(*this).finish_data();
}

void frame_writer::begin_payload(frame_type type, bool stops_flow) {
  const bool is_marked = member() != membership{};
  begin(type, static_cast<std::uint8_t>((stops_flow ? frame_stops_flow : 0) |
                                        (is_marked ? frame_has_membership : 0)));
  if (is_marked)
    out_.put(member().bits());
}

void frame_writer::begin(frame_type type, std::uint8_t flags) {
  out_.put(type).put(flags).put(tag_);
  length_field_ = out_.position();
  out_.put(std::uint32_t{0});
  body_begin_ = size();
}

void frame_writer::end() {
  patch(length_field_, size() - body_begin_);
}

void frame_writer::put(const flow_name& flow) {
  out_.put(flow.sender).put(flow.source_port).put(flow.destination_port);
}

void frame_writer::borrow(byte_view payload, const std::shared_ptr<const lender>& owner) {
  seal();
  packet_.parts.push_back(payload);
  packet_.size += payload.size();
  if (packet_.lenders.empty() || packet_.lenders.back() != owner)
    packet_.lenders.push_back(owner);
}

void frame_writer::seal() {
  if (const auto part = unsealed(); !part.empty()) {
    packet_.parts.push_back(part);
    packet_.size += part.size();
    unsealed_begin_ = out_.position();
  }
}

} // namespace rdsd
