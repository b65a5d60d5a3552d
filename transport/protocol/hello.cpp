#include "transport/protocol/hello.hpp"

#include "transport/protocol/codec.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

// The hello travels as a Linux RDS frame that is flagged as a congestion map but has the wrong
// length for one. The kernel discards exactly that without a trace (net/rds/tcp_recv.c).
constexpr std::size_t rds_header_bytes = 48;
constexpr std::size_t rds_length_offset = 16; // big-endian, 4 bytes
constexpr std::size_t rds_flags_offset = 24;
constexpr std::byte rds_congestion_map_flag{0x01};

constexpr std::uint64_t magic = 0x4f4c454844534452; // "RDSDHELO"
constexpr std::size_t body_bytes = 88;
/// Later versions may append fields, which this one skips.
constexpr std::size_t max_body_bytes = 4096;

failure not_native() {
  return {EPROTO, "the first frame is not an rdsd hello, nor a kernel's"};
}

} // namespace

std::vector<std::byte> encode(const hello& greeting) {
  static_assert(body_bytes < 256, "the length is written as one byte");
  std::vector<std::byte> frame(rds_header_bytes + body_bytes);
  frame[rds_length_offset + 3] = std::byte{body_bytes};
  frame[rds_flags_offset] = rds_congestion_map_flag;
  byte_writer{std::span{frame}.subspan(rds_header_bytes)}
      .put(magic)
      .put(greeting.newest_version)
      .put(greeting.oldest_version)
      .put(greeting.features)
      .put(greeting.node_id)
      .put(greeting.incarnation)
      .put(std::as_bytes(std::span{greeting.from.bytes}))
      .put(std::as_bytes(std::span{greeting.to.bytes}))
      .put(greeting.dial)
      .put(greeting.seen_incarnation)
      .put(greeting.seen_dial);
  return frame;
}

result<std::optional<parsed_hello>> parse_hello(byte_view input) {
  constexpr std::optional<parsed_hello> incomplete;
  if (input.size() < rds_header_bytes)
    return incomplete;
  std::size_t length = 0;
  for (const auto each : input.subspan(rds_length_offset, 4))
    length = length << 8 | std::to_integer<std::size_t>(each);
  if (input[rds_flags_offset] != rds_congestion_map_flag || length < body_bytes ||
      length > max_body_bytes)
    return not_native();
  if (input.size() < rds_header_bytes + length)
    return incomplete;

  byte_reader body{input.subspan(rds_header_bytes, length)};
  if (body.take<std::uint64_t>() != magic)
    return not_native();
  hello greeting;
  greeting.newest_version = body.take<std::uint16_t>();
  greeting.oldest_version = body.take<std::uint16_t>();
  greeting.features = body.take<std::uint32_t>();
  greeting.node_id = body.take<std::uint64_t>();
  greeting.incarnation = body.take<std::uint64_t>();
  body.take_into(std::as_writable_bytes(std::span{greeting.from.bytes}));
  body.take_into(std::as_writable_bytes(std::span{greeting.to.bytes}));
  greeting.dial = body.take<std::uint64_t>();
  greeting.seen_incarnation = body.take<std::uint64_t>();
  greeting.seen_dial = body.take<std::uint64_t>();

  if (greeting.oldest_version > newest_wire_version ||
      greeting.newest_version < oldest_wire_version)
    return failure{EPROTO, fmt::format("the peer speaks wire versions {} to {}, this node {} to {}",
                                       greeting.oldest_version, greeting.newest_version,
                                       oldest_wire_version, newest_wire_version)};
  if (greeting.incarnation == 0 || !greeting.from.is_unicast() || !greeting.to.is_unicast())
    return failure{EPROTO, "the hello lacks an incarnation or a unicast address"};
  return std::optional{parsed_hello{greeting, rds_header_bytes + length}};
}

bool supersedes(const hello& one, const hello& other) {
  if (one.incarnation == other.incarnation)
    return one.dial > other.dial;
  // A node that knew of a link and dialed all the same has given that link up.
  const auto knew_of = [](const hello& later, const hello& earlier) {
    return later.seen_incarnation == earlier.incarnation && later.seen_dial >= earlier.dial;
  };
  if (knew_of(one, other) != knew_of(other, one))
    return knew_of(one, other);
  return one.incarnation < other.incarnation;
}

} // namespace rdsd
