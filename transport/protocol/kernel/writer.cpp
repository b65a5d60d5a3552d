#include "transport/protocol/kernel/writer.hpp"

#include "api/base/codec.hpp"

namespace rdsd::kernel {

packet writer::map_of(const std::set<std::uint16_t>& congested_ports, sequence ack) {
  std::vector<std::byte> frame(header_bytes + map_bytes);
  header{.ack = ack, .length = map_bytes, .flags = flag_map}.write(
      std::span{frame}.first<header_bytes>());
  for (const unsigned port : congested_ports)
    if (port > probe_port) // Linux would stop answering probes.
      frame[header_bytes + port / 8] |= std::byte{1} << port % 8;
  return packet::of_control(frame);
}

packet writer::bare_ack(sequence ack) {
  std::array<std::byte, header_bytes> frame{};
  header{.ack = ack}.write(frame);
  return packet::of_control(frame);
}

void writer::write_datagrams(sequence first, const flow_name& flow,
                             std::span<const queued_datagram> datagrams,
                             const std::shared_ptr<const lender>& owner, bool /*stops_flow*/) {
  for (const auto& each : datagrams)
    write(first++, flow, each.payload, owner);
}

std::uint32_t writer::write_fragment(sequence number, const flow_name& flow, byte_view payload,
                                     std::uint32_t /*offset*/,
                                     const std::shared_ptr<const lender>& owner,
                                     bool /*stops_flow*/) {
  write(number, flow, payload, owner);
  return static_cast<std::uint32_t>(payload.size());
}

void writer::write_ping(sequence position, std::uint16_t source_port) {
  write({.number = wire_.behind(position), .ack = ack_, .source_port = source_port});
}

void writer::write_probe(sequence position) {
  write({.number = wire_.behind(position),
         .source_port = probe_port,
         .extensions = probe_extensions});
}

void writer::write_probe_answer(sequence position) {
  write({.number = wire_.behind(position),
         .destination_port = probe_port,
         .extensions = probe_extensions});
}

void writer::require_ack() {
  if (!last_header_)
    return;
  const auto place = packet_.storage.bytes().subspan(*last_header_).first<header_bytes>();
  auto last = header::from(place);
  last.flags |= flag_ack_required;
  last.write(place);
}

packet writer::finish() && {
  std::size_t done = 0;
  const auto add_copied = [&](std::size_t end) {
    if (end > done)
      packet_.parts.emplace_back(packet_.storage.bytes().subspan(done, end - done));
    done = end;
  };
  for (const auto& [place, payload] : borrowed_) {
    add_copied(place);
    packet_.parts.push_back(payload);
  }
  add_copied(copied_);
  packet_.size = size();
  return std::move(packet_);
}

void writer::write(sequence number, const flow_name& flow, byte_view payload,
                   const std::shared_ptr<const lender>& owner) {
  last_number_ = number;
  write({wire_.of(number), ack_, static_cast<std::uint32_t>(payload.size()), flow.source_port,
         flow.destination_port, number <= resend_through_ ? flag_retransmitted : std::uint8_t{0}});
  if (payload.size() < borrow_from_bytes) {
    byte_writer{extend(payload.size())}.put(payload);
    return;
  }
  borrowed_.push_back({copied_, payload});
  borrowed_bytes_ += payload.size();
  if (packet_.lenders.empty() || packet_.lenders.back() != owner)
    packet_.lenders.push_back(owner);
}

void writer::write(const header& next) {
  last_header_ = copied_;
  next.write(extend(header_bytes).first<header_bytes>());
}

/// A run of tiny datagrams grows many times over with its headers.
std::span<std::byte> writer::extend(std::size_t bytes) {
  auto& storage = packet_.storage;
  if (!storage) {
    storage = block{block::standard_bytes};
  } else if (copied_ + bytes > storage.bytes().size()) {
    block larger{2 * storage.bytes().size()};
    std::ranges::copy(storage.bytes().first(copied_), larger.bytes().begin());
    storage = std::move(larger);
  }
  return storage.bytes().subspan(std::exchange(copied_, copied_ + bytes), bytes);
}

} // namespace rdsd::kernel
