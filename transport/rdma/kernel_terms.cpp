#include "transport/rdma/kernel_terms.hpp"

#include "api/base/codec.hpp"

#include <fmt/core.h>

namespace rdsd::rdma {
namespace {

struct version {
  std::uint8_t major = 0;
  std::uint8_t minor = 0;

  friend auto operator<=>(const version&, const version&) = default;
};

/// Every kernel takes this one, and the later ones changed nothing in the frames.
constexpr version oldest{3, 1};
/// Bits of the mask of minor versions, which is big-endian.
constexpr std::uint8_t low_mask_4_0 = 0x01;
constexpr std::uint8_t low_mask_4_1 = 0x02;
constexpr std::uint8_t high_mask_rdsd = 0x80;
/// After the addresses. What follows the TOS stays 0: no larger fragments, no ack, no credits.
constexpr std::size_t tail_bytes = 24;
constexpr int try_again = 1;

byte_view wire_form(const ip_address& address) {
  return std::as_bytes(std::span{address.bytes}).last(address.is_v4() ? 4 : 16);
}

std::vector<std::byte> encode(const connection_key& key, version spoken, std::uint8_t high_mask) {
  std::vector<std::byte> bytes(2 * wire_form(key.local).size() + tail_bytes);
  byte_writer{bytes}
      .put(wire_form(key.local))
      .put(wire_form(key.remote))
      .put(spoken.major)
      .put(spoken.minor)
      .put(high_mask)
      .put(std::uint8_t{low_mask_4_0 | low_mask_4_1})
      .put(key.traffic_class);
  return bytes;
}

struct private_fields {
  byte_view sender;
  byte_view receiver;
  version offered;
  std::uint8_t high_mask = 0;
  std::uint8_t low_mask = 0;
  std::uint8_t tos = 0;
};

/// What is missing reads as 0.
private_fields decode(byte_view private_data, const ip_address& of_family) {
  byte_reader in{private_data};
  const auto address_bytes = wire_form(of_family).size();
  return {in.take_bytes(address_bytes),
          in.take_bytes(address_bytes),
          {in.take<std::uint8_t>(), in.take<std::uint8_t>()},
          in.take<std::uint8_t>(),
          in.take<std::uint8_t>(),
          in.take<std::uint8_t>()};
}

failure unspoken(version theirs) {
  return {EPROTO, fmt::format("the kernel speaks RDS version {}.{}, and not 3.1, 4.0 or 4.1",
                              theirs.major, theirs.minor)};
}

result<version> choose_version(const private_fields& request) {
  if (request.offered.major == 4 && (request.low_mask & low_mask_4_1) != 0)
    return version{4, 1};
  if (request.offered.major == 0 ||
      (request.offered.major == 4 && (request.low_mask & low_mask_4_0) != 0))
    return version{4, 0};
  if (request.offered == oldest)
    return oldest;
  return unspoken(request.offered);
}

} // namespace

std::vector<std::byte> kernel_request(const connection_key& key) {
  return encode(key, oldest, high_mask_rdsd);
}

result<> check_kernel_reply(byte_view private_data, const connection_key& key) {
  const auto chosen = decode(private_data, key.local).offered;
  if (chosen.major != 0 && chosen < oldest) // Linux takes no version for the newest.
    return unspoken(chosen);
  return {};
}

result<kernel_agreement> answer_kernel_request(byte_view private_data, const ip_address& local,
                                               const ip_address& remote) {
  const auto request = decode(private_data, local);
  if (!std::ranges::equal(request.sender, wire_form(remote)) ||
      !std::ranges::equal(request.receiver, wire_form(local)))
    return failure{EPROTO, "its request names other addresses than those of the link"};
  if ((request.high_mask & high_mask_rdsd) != 0)
    return failure{EPROTONOSUPPORT, "it is an rdsd node, and those use native links"};
  const auto chosen = choose_version(request);
  if (!chosen)
    return chosen.error();
  const connection_key key{local, remote, request.tos};
  return kernel_agreement{key, encode(key, *chosen, 0)};
}

byte_view kernel_rejection() {
  return std::as_bytes(std::span{&try_again, 1});
}

bool is_kernel_rejection(byte_view private_data) {
  return std::ranges::equal(byte_reader{private_data}.take_bytes(sizeof try_again),
                            kernel_rejection());
}

} // namespace rdsd::rdma
