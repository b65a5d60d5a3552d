#include "transport/rdma/reassembler.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::rdma {
namespace {

/// Large allocations are slow, so a large packet takes a recycled block even if that is too big.
block storage_for(std::size_t size) {
  return block{size >= block::standard_bytes / 4 ? block::standard_bytes : size};
}

} // namespace

result<std::optional<whole_packet>> reassembler::add(const fragment_header& header,
                                                     byte_view payload) {
  using maybe_packet = std::optional<whole_packet>;
  if (header.only_grants()) {
    if (header.credits == 0 || !payload.empty())
      return failure{EPROTO, "RDMA fragment is neither part of a packet nor a grant of credits"};
    return maybe_packet{};
  }
  auto& open = strands_.at(static_cast<std::size_t>(header.strand));
  if (auto verdict = check(open, header, payload); !verdict)
    return verdict.error();
  if (open.received == 0) {
    open.total = header.packet_bytes;
    open.storage = storage_for(open.total);
  }
  std::ranges::copy(payload, open.storage.bytes().subspan(open.received).begin());
  open.received += static_cast<std::uint32_t>(payload.size());
  if (open.received < open.total)
    return maybe_packet{};
  const byte_view bytes = open.storage.bytes().first(open.total);
  auto done = std::exchange(open, {.number = open.number + 1});
  return maybe_packet{{std::move(done.storage), bytes}};
}

result<> reassembler::check(const partial_packet& open, const fragment_header& header,
                            byte_view payload) const {
  const auto differs = [](const char* field, std::size_t got, std::size_t expected) {
    return failure{EPROTO,
                   fmt::format("RDMA fragment has {} {} instead of {}", field, got, expected)};
  };
  if (header.packet_number != open.number)
    return differs("packet number", header.packet_number, open.number);
  if (header.offset != open.received)
    return differs("offset", header.offset, open.received);
  if (open.received != 0 && header.packet_bytes != open.total)
    return differs("packet size", header.packet_bytes, open.total);
  const auto due = std::min(fragment_payload_, header.packet_bytes - open.received);
  if (payload.size() != due)
    return differs("payload size", payload.size(), due);
  return {};
}

} // namespace rdsd::rdma
