// What the leader and its followers say. Each datagram but the last begins with a number.
//
//   to a follower  INDEX and a line  append this, if it is the one that you lack next
//                  0 alone           how many have you?
//                  nothing           the log is complete
//   to the leader  COUNT             this many are on my disk
#pragma once

#include <endian.h>

#include <array>
#include <bit>
#include <cstdint>

using number_bytes = std::array<char, 8>;

inline number_bytes encode(std::uint64_t number) {
  return std::bit_cast<number_bytes>(htobe64(number));
}

inline std::uint64_t decode(number_bytes bytes) {
  return be64toh(std::bit_cast<std::uint64_t>(bytes));
}

inline constexpr std::size_t max_line_bytes = 65536;
