#pragma once

#include "api/base/codec.hpp"
#include "transport/protocol/wire/frames.hpp"

/// The body of a data frame: payloads, each behind its length.
namespace rdsd {

/// Gives those of a frame that has been checked, in turn.
class payload_walker {
public:
  explicit payload_walker(byte_view records) : next_(records.data()) {}

  byte_view operator()() {
    const byte_view payload{next_ + length_prefix_bytes, load_little_endian<std::uint32_t>(next_)};
    next_ = payload.data() + payload.size();
    return payload;
  }

private:
  const std::byte* next_;
};

/// How many bytes `count` of them take. It is more than `records` has if they overrun that.
inline std::size_t measure_payloads(byte_view records, std::uint32_t count) {
  std::size_t used = 0;
  for (; count > 0 && used + length_prefix_bytes <= records.size(); --count)
    used += length_prefix_bytes + load_little_endian<std::uint32_t>(records.data() + used);
  return count == 0 ? used : records.size() + 1;
}

} // namespace rdsd
