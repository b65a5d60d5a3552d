#pragma once

#include "api/base/datagram.hpp"

#include <cstring>

namespace rdsd {

/// A line that another core has just read must be taken from it, and not merely shared. For x86 the
/// builtin does that only if the compiler is told of a particular processor.
[[gnu::always_inline]] inline void prefetch_for_writing(const std::byte* place) {
#ifdef __x86_64__
  asm("prefetchw (%0)" : : "r"(place));
#else
  __builtin_prefetch(place, 1);
#endif
}

/// As memcpy. For a small payload that call costs a loop more than the copying does, since the loop
/// cannot keep its state in registers across it.
[[gnu::always_inline]] inline void copy_payload(std::byte* to, byte_view from) {
  const auto size = from.size();
  const auto both_ends = [&](std::size_t bytes) {
    std::memcpy(to, from.data(), bytes);
    std::memcpy(to + size - bytes, from.data() + size - bytes, bytes);
  };
  if (size > 128 || (size < 16 && size != 0))
    std::memcpy(to, from.data(), size);
  else if (size > 64)
    both_ends(64);
  else if (size > 32)
    both_ends(32);
  else if (size != 0)
    both_ends(16);
}

} // namespace rdsd
