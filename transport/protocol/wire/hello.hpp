#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/result.hpp"

#include <array>
#include <optional>
#include <vector>

namespace rdsd {

inline constexpr std::uint16_t tcp_port = 16385;
inline constexpr std::uint16_t native_rdma_port = 16386;

/// The versions of the native dialect that this build speaks.
inline constexpr std::uint16_t newest_wire_version = 1;
inline constexpr std::uint16_t oldest_wire_version = 1;

/// The sender accepts RDMA links.
inline constexpr std::uint32_t feature_rdma = 1U << 0;
/// The sender knows the frames of link_frames.hpp, and can keep several links to one peer.
inline constexpr std::uint32_t feature_link_groups = 1U << 1;
/// The sender keeps partitions apart, and knows their flag and refusal.
inline constexpr std::uint32_t feature_partitions = 1U << 3;
/// The sender takes short fragments, links with a mark, and rosters that list its peer's marks.
inline constexpr std::uint32_t feature_classes = 1U << 4;

/// Major, minor and patch. All are 0 if it is not known.
using release_number = std::array<std::uint16_t, 3>;
/// Reads as much of "1.2.3" as there is.
release_number parse_release(std::string_view text);

/// The first frame of each end of a link. The dialer's comes first.
struct hello {
  std::uint16_t newest_version = newest_wire_version;
  std::uint16_t oldest_version = oldest_wire_version;
  std::uint32_t features = 0;
  /// The same after a restart.
  std::uint64_t node_id = 0;
  /// Random, and different whenever the node has lost its state.
  std::uint64_t incarnation = 0;
  ip_address from;
  ip_address to;

  /// In a dialer's hello only. `dial` rises with each link that this incarnation opens. The other
  /// two name the latest link from the peer that it knew of when it dialed.
  std::uint64_t dial = 0;
  std::uint64_t seen_incarnation = 0;
  std::uint64_t seen_dial = 0;

  /// It is shown to operators, and decides nothing.
  release_number release{};
  /// In a dialer's hello only: the mark of the link's packets, both ways.
  std::uint8_t dscp = 0;

  friend bool operator==(const hello&, const hello&) = default;
};

/// The public name of a key.
enum class key_id : std::uint64_t {};
std::string to_string(key_id id);

inline constexpr std::size_t max_keys = 16;
/// With its header. Later versions may append fields, which this one skips.
inline constexpr std::size_t max_hello_bytes = 48 + 4096;

/// What a dialer that has keys adds to its first hello.
struct key_offer {
  std::vector<key_id> keys;
  /// It will not do without.
  bool is_required = false;

  friend bool operator==(const key_offer&, const key_offer&) = default;
};

enum class key_verdict : std::uint8_t {
  chosen = 0,
  key_required = 1,
  has_no_key = 2,
  none_shared = 3,
};

/// What an acceptor sends in place of its hello, to begin TLS or to say why there can be no link.
struct key_choice {
  key_verdict verdict = key_verdict::chosen;
  key_id key{};

  friend bool operator==(const key_choice&, const key_choice&) = default;
};

std::vector<std::byte> encode(const hello& greeting, const key_offer& offer = {});
std::vector<std::byte> encode(const key_choice& choice);

struct parsed_hello {
  hello greeting;
  std::size_t size = 0;
  key_offer offer;
};

/// The length of the hello or key choice that begins with `input`, as far as that shows it.
result<std::size_t> opening_frame_bytes(byte_view input);
/// Empty if that whole frame is something else.
std::optional<key_choice> parse_key_choice(byte_view frame);

/// Reads the start of a link's input. Empty if more bytes are needed.
result<std::optional<parsed_hello>> parse_hello(byte_view input);

/// Which of two links on one path between the same two incarnations survives, given their dialers'
/// hellos. Both ends come to the same answer, in whichever order they learn of the links.
bool supersedes(const hello& one, const hello& other);

} // namespace rdsd
