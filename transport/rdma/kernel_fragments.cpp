#include "transport/rdma/kernel_fragments.hpp"

#include "api/base/copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>

namespace rdsd::rdma {

using kernel::header_bytes;

std::uint16_t header_checksum(std::span<const std::byte, header_bytes> header) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < header_bytes; i += 2)
    sum += std::to_integer<unsigned>(header[i]) << 8 | std::to_integer<unsigned>(header[i + 1]);
  while (sum > UINT16_MAX)
    sum = (sum & UINT16_MAX) + (sum >> 16);
  return static_cast<std::uint16_t>(~sum);
}

void frame_cutter::enqueue(packet content) {
  if (content.size == 0)
    return;
  std::array<std::byte, header_bytes> front{};
  content.copy_front(front);
  const auto first = kernel::header::from(front);
  ack_ = std::max(ack_, first.ack);
  if (content.size == header_bytes && first.is_bare_ack())
    is_ack_due_ = true;
  else
    (content.control ? control_ : data_).push(std::move(content));
}

void frame_cutter::return_borrowed() {
  control_.return_borrowed();
  data_.return_borrowed();
}

frame_cutter::frame frame_cutter::cut(std::span<std::byte, kernel_frame_bytes> out) {
  if (std::exchange(is_ack_due_, false)) {
    write_header({}, out);
    return {header_bytes, true};
  }
  if (missing_ == 0)
    is_control_ = !control_.is_empty();
  auto& source = is_control_ ? control_ : data_;
  if (missing_ == 0) {
    source.take(out.first<header_bytes>());
    message_ = kernel::header::from(out.first<header_bytes>());
    missing_ = message_.length;
    ack_ = std::max(ack_, message_.ack);
  }
  const auto size = std::min(missing_, kernel_fragment_bytes);
  write_header(message_, out);
  source.take(out.subspan(header_bytes, size));
  missing_ -= size;
  return {header_bytes + size, missing_ == 0};
}

void frame_cutter::write_header(kernel::header next,
                                std::span<std::byte, kernel_frame_bytes> out) const {
  const auto place = out.first<header_bytes>();
  next.ack = ack_;
  next.write(place);
  next.checksum = header_checksum(place);
  next.write(place);
}

void frame_cutter::strand::push(packet content) {
  bytes_ += content.size;
  packets_.push_back(std::move(content));
}

void frame_cutter::strand::take(std::span<std::byte> out) {
  if (out.empty())
    return;
  assert(out.size() <= packets_.front().size - taken_);
  bytes_ -= out.size();
  taken_ += out.size();
  while (!out.empty()) {
    const auto rest = packets_.front().parts[part_].subspan(offset_);
    const auto size = std::min(rest.size(), out.size());
    copy_payload(out.data(), rest.first(size));
    out = out.subspan(size);
    offset_ = size == rest.size() ? 0 : offset_ + size;
    part_ += size == rest.size() ? 1U : 0U;
  }
  if (taken_ == packets_.front().size) {
    packets_.pop_front();
    taken_ = part_ = offset_ = 0;
  }
}

void frame_cutter::strand::return_borrowed() {
  for (auto& each : packets_)
    each.return_borrowed();
  if (!packets_.empty() && packets_.front().parts.size() == 1) {
    part_ = 0;
    offset_ = taken_;
  }
}

result<frame_joiner::content> frame_joiner::take(byte_view frame) {
  if (frame.size() < header_bytes)
    return failure{EPROTO, fmt::format("RDMA frame of only {} bytes", frame.size())};
  const auto next = kernel::header::from(frame.first<header_bytes>());
  if (next.checksum != 0 && header_checksum(frame.first<header_bytes>()) != 0)
    return failure{EPROTO, "RDMA frame with a wrong checksum"};
  if (next.is_bare_ack())
    return content{next.ack};
  const bool begins = missing_ == 0;
  if (begins) {
    message_ = next;
    missing_ = next.length;
  } else if (next.number != message_.number || next.length != message_.length ||
             next.source_port != message_.source_port ||
             next.destination_port != message_.destination_port) {
    return failure{EPROTO,
                   fmt::format("RDMA frame that does not continue message {}", message_.number)};
  }
  const auto size = std::min(missing_, kernel_fragment_bytes);
  if (frame.size() < header_bytes + size)
    return failure{EPROTO, fmt::format("RDMA fragment of {} bytes where {} are due",
                                       frame.size() - header_bytes, size)};
  missing_ -= size;
  return content{next.ack,
                 begins ? frame.first(header_bytes + size) : frame.subspan(header_bytes, size)};
}

} // namespace rdsd::rdma
