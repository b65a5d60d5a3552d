#include "transport/protocol/wire/hello.hpp"

#include "api/base/codec.hpp"
#include "transport/protocol/classes/class_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace rdsd {
namespace {

// The hello travels as a Linux RDS frame that is flagged as a congestion map but has the wrong
// length for one. The kernel discards exactly that without a trace (net/rds/tcp_recv.c).
constexpr std::size_t rds_header_bytes = 48;
constexpr std::size_t rds_length_offset = 16; // big-endian, 4 bytes
constexpr std::size_t rds_flags_offset = 24;
constexpr std::byte rds_congestion_map_flag{0x01};

constexpr std::uint64_t hello_magic = 0x4f4c454844534452;  // "RDSDHELO"
constexpr std::uint64_t choice_magic = 0x5359454b44534452; // "RDSDKEYS"
constexpr std::size_t hello_body_bytes = 88;
constexpr std::size_t choice_body_bytes = 17;
/// Among the features on the wire: a key offer follows.
constexpr std::uint32_t offers_keys = 1U << 2;

failure not_native() {
  return {EPROTO, "the first frame is not an rdsd hello, nor a kernel's"};
}

std::vector<std::byte> blank_frame(std::size_t body_bytes) {
  std::vector<std::byte> frame(rds_header_bytes + body_bytes);
  frame[rds_length_offset + 2] = static_cast<std::byte>(body_bytes >> 8);
  frame[rds_length_offset + 3] = static_cast<std::byte>(body_bytes);
  frame[rds_flags_offset] = rds_congestion_map_flag;
  return frame;
}

result<key_offer> take_offer(byte_reader& body) {
  key_offer offer{.is_required = body.take<std::uint8_t>() != 0};
  offer.keys.resize(body.take<std::uint8_t>());
  for (auto& each : offer.keys)
    each = body.take<key_id>();
  if (body.overran() || offer.keys.empty() || offer.keys.size() > max_keys)
    return failure{
        EPROTO, fmt::format("the hello's list of keys is cut short, or has not 1 to {}", max_keys)};
  return offer;
}

} // namespace

std::string to_string(key_id id) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(id));
}

release_number parse_release(std::string_view text) {
  release_number release{};
  for (auto& part : release) {
    std::from_chars(text.data(), text.data() + text.size(), part);
    text.remove_prefix(std::min(text.find('.'), text.size()));
    text.remove_prefix(text.empty() ? 0 : 1);
  }
  return release;
}

std::vector<std::byte> encode(const hello& greeting, const key_offer& offer) {
  const bool has_keys = !offer.keys.empty();
  const bool has_mark = greeting.dscp != 0;
  const bool has_release = has_mark || greeting.release != release_number{};
  auto frame =
      blank_frame(hello_body_bytes + (has_keys ? 2 + (offer.keys.size() * sizeof(key_id)) : 0) +
                  (has_release ? sizeof(release_number) : 0) + (has_mark ? 1 : 0));
  byte_writer body{std::span{frame}.subspan(rds_header_bytes)};
  body.put(hello_magic)
      .put(greeting.newest_version)
      .put(greeting.oldest_version)
      .put((greeting.features & ~offers_keys) | (has_keys ? offers_keys : 0))
      .put(greeting.node_id)
      .put(greeting.incarnation)
      .put(std::as_bytes(std::span{greeting.from.bytes}))
      .put(std::as_bytes(std::span{greeting.to.bytes}))
      .put(greeting.dial)
      .put(greeting.seen_incarnation)
      .put(greeting.seen_dial);
  if (has_keys)
    body.put(static_cast<std::uint8_t>(offer.is_required))
        .put(static_cast<std::uint8_t>(offer.keys.size()));
  for (const auto each : offer.keys)
    body.put(each);
  if (has_release)
    for (const auto part : greeting.release)
      body.put(part);
  if (has_mark)
    body.put(greeting.dscp);
  return frame;
}

std::vector<std::byte> encode(const key_choice& choice) {
  auto frame = blank_frame(choice_body_bytes);
  byte_writer{std::span{frame}.subspan(rds_header_bytes)}
      .put(choice_magic)
      .put(choice.verdict)
      .put(choice.key);
  return frame;
}

result<std::size_t> opening_frame_bytes(byte_view input) {
  if (input.size() < rds_header_bytes)
    return rds_header_bytes;
  std::size_t length = 0;
  for (const auto each : input.subspan(rds_length_offset, 4))
    length = length << 8 | std::to_integer<std::size_t>(each);
  if (input[rds_flags_offset] != rds_congestion_map_flag || length < choice_body_bytes ||
      length > max_hello_bytes - rds_header_bytes)
    return not_native();
  return rds_header_bytes + length;
}

std::optional<key_choice> parse_key_choice(byte_view frame) {
  byte_reader reader{frame};
  reader.take_bytes(rds_header_bytes);
  const bool is_choice = reader.take<std::uint64_t>() == choice_magic;
  const key_choice choice{reader.take<key_verdict>(), reader.take<key_id>()};
  return is_choice && !reader.overran() ? std::optional{choice} : std::nullopt;
}

result<std::optional<parsed_hello>> parse_hello(byte_view input) {
  const auto size = opening_frame_bytes(input);
  if (!size)
    return size.error();
  if (input.size() < *size)
    return std::optional<parsed_hello>{};

  byte_reader body{input.first(*size).subspan(rds_header_bytes)};
  if (body.rest().size() < hello_body_bytes || body.take<std::uint64_t>() != hello_magic)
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
  auto offer = (greeting.features & offers_keys) != 0 ? take_offer(body) : key_offer{};
  if (!offer)
    return offer.error();
  const bool has_mark =
      (greeting.features & feature_classes) != 0 && body.rest().size() > sizeof(release_number);
  if (body.rest().size() >= sizeof(release_number))
    for (auto& part : greeting.release)
      part = body.take<std::uint16_t>();
  if (has_mark && (greeting.dscp = body.take<std::uint8_t>()) > max_dscp)
    return failure{EPROTO, "the hello has a DSCP mark above 63"};
  greeting.features &= ~offers_keys;
  return std::optional{parsed_hello{greeting, *size, std::move(*offer)}};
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
