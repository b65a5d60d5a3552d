#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rdsd {

/// A Unix user, as the daemon's own user namespace knows it.
using user_id = std::uint32_t;

/// What a node holds for a user, and counts.
enum class resource : std::uint8_t {
  /// Lingering ones too.
  sockets,
  /// The daemon's, behind those sockets.
  descriptors,
  /// In bytes.
  memory,
  /// The part of `memory` that is lent beyond its limit to sockets with nothing to read.
  overdraft,
  /// The same for what kernels send, since a refusal pauses their link for every user.
  overrun,
  /// Connections that the node has made for the user's datagrams, and still has.
  destinations,
  /// To the control socket.
  clients,
  /// Requests for status that are being answered or read.
  reports,
};
inline constexpr std::size_t resource_count = 8;

/// An amount of each resource.
template <class Number>
struct per_resource {
  std::array<Number, resource_count> amounts{};

  Number& operator[](resource which) { return amounts[static_cast<std::size_t>(which)]; }
  const Number& operator[](resource which) const {
    return amounts[static_cast<std::size_t>(which)];
  }
};

/// The most that any one user may have.
struct user_limits : per_resource<std::uint64_t> {
  /// Where the machine decides, a daemon puts its own figure in place of this.
  static constexpr std::uint64_t none = UINT64_MAX / 4;

  user_limits() {
    amounts.fill(none);
    (*this)[resource::sockets] = 12288;
    (*this)[resource::overdraft] = 48U << 20;
    (*this)[resource::overrun] = 48U << 20;
    (*this)[resource::reports] = 32;
  }
};

struct user_status {
  user_id user = 0;
  per_resource<std::uint64_t> used;
};

} // namespace rdsd
