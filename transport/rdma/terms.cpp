#include "transport/rdma/terms.hpp"

#include "api/base/codec.hpp"
#include "transport/rdma/fragment.hpp"

#include <fmt/core.h>

namespace rdsd::rdma {
namespace {

constexpr std::uint32_t magic = 0x44534452; // "RDSD"
constexpr std::size_t terms_bytes = 12;
constexpr std::uint32_t least_buffer_bytes = 256;
constexpr std::size_t max_rejection_bytes = 148;

} // namespace

std::vector<std::byte> encode(const terms& offer) {
  std::vector<std::byte> bytes(terms_bytes);
  byte_writer{bytes}
      .put(magic)
      .put(framing_version)
      .put(framing_version)
      .put(offer.credits)
      .put(offer.buffer_bytes);
  return bytes;
}

result<terms> parse_terms(byte_view private_data) {
  byte_reader reader{private_data};
  const bool native = reader.take<std::uint32_t>() == magic;
  const auto newest = reader.take<std::uint8_t>();
  const auto oldest = reader.take<std::uint8_t>();
  const terms offer{reader.take<std::uint16_t>(), reader.take<std::uint32_t>()};
  if (!native || reader.overran())
    return failure{EPROTO, "the other end of the RDMA link is not an rdsd node"};
  if (oldest > framing_version || newest < framing_version)
    return failure{EPROTO, fmt::format("RDMA framing versions {} to {} do not include version {}",
                                       oldest, newest, framing_version)};
  if (offer.credits == 0 || offer.buffer_bytes < least_buffer_bytes)
    return failure{EPROTO, fmt::format("{} RDMA receive buffers of {} bytes are too little",
                                       offer.credits, offer.buffer_bytes)};
  return offer;
}

std::vector<std::byte> encode_rejection(std::string_view reason) {
  reason = reason.substr(0, max_rejection_bytes - sizeof magic);
  std::vector<std::byte> bytes(sizeof magic + reason.size());
  byte_writer{bytes}.put(magic).put(std::as_bytes(std::span{reason}));
  return bytes;
}

std::string parse_rejection(byte_view private_data) {
  byte_reader reader{private_data};
  std::string reason;
  if (reader.take<std::uint32_t>() == magic)
    while (const auto next = reader.take<std::uint8_t>())
      reason += next >= ' ' && next <= '~' ? static_cast<char>(next) : '?';
  return reason;
}

} // namespace rdsd::rdma
