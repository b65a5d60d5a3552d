#pragma once

#include <compare>
#include <cstdint>

namespace rdsd {

inline constexpr std::uint16_t default_partition = 0;
inline constexpr std::uint16_t max_partition = 0x7fff;

/// A socket's place in a partition. These 16 bits are its form on the wire and in the journal.
class membership {
public:
  /// A full member of the default partition.
  constexpr membership() = default;
  constexpr membership(std::uint16_t partition, bool is_limited)
      : bits_(
            static_cast<std::uint16_t>((partition & max_partition) | (is_limited ? limited : 0))) {}

  static constexpr membership from_bits(std::uint16_t bits) {
    return {bits, (bits & limited) != 0};
  }

  constexpr std::uint16_t bits() const { return bits_; }
  constexpr std::uint16_t partition() const { return bits_ & max_partition; }
  constexpr bool is_limited() const { return (bits_ & limited) != 0; }

  friend constexpr auto operator<=>(const membership&, const membership&) = default;

private:
  static constexpr std::uint16_t limited = 0x8000;

  std::uint16_t bits_ = 0;
};

/// That of a socket without a grant. No table has this partition, so nobody may talk to it.
inline constexpr membership no_membership{max_partition, true};

constexpr bool may_talk(membership one, membership other) {
  return one.partition() == other.partition() && !(one.is_limited() && other.is_limited());
}

} // namespace rdsd
