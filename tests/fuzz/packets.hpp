#pragma once

#include "tests/fuzz/harness.hpp"
#include "transport/protocol/delivery/send_window.hpp"
#include "transport/protocol/wire/frame_reader.hpp"

namespace rdsd::fuzz {

inline std::string flatten(const packet& whole) {
  std::string bytes;
  for (const auto part : whole.parts)
    bytes += text_of(part);
  return bytes;
}

/// A block of exactly that size.
inline block block_with(std::string_view bytes) {
  block made{bytes.size()};
  byte_writer{made.bytes()}.put(bytes_of(bytes));
  return made;
}

/// Has `window` fill a packet, which an honest peer's `reader` must take.
inline void send_packet(send_window& window, frame_reader& reader,
                        send_terms::time_point now = {}) {
  frame_writer out{connection_tag{}, max_packet_bytes};
  window.fill(out, 1, now);
  require(out.size() <= max_packet_bytes, "a packet is within its limit");
  const auto sent = block_with(flatten(std::move(out).finish_data()));
  std::vector<tagged_frame> frames;
  const auto used = reader.read(sent, sent.bytes(), frames);
  require(used && *used == sent.bytes().size(), "a node sends only whole and valid frames");
}

} // namespace rdsd::fuzz
