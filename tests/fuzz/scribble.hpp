#pragma once

#include "api/channel/mapping.hpp"
#include "api/channel/node_line.hpp"
#include "tests/fuzz/harness.hpp"

namespace rdsd::fuzz {

/// Overwrites up to eight bytes of a channel, or adds to them, as `input` says. It can reach any
/// byte, and is most likely to hit those that the node reads.
void scribble(const channel::mapping& memory, script& input);

/// Appends one `scribble` to a seed. `which` picks the field.
void put_scribble(seed& out, std::uint8_t which);
/// Appends one that puts a jump behind the first received datagram, if that is empty, and back to
/// it.
void put_receive_loop(seed& out);
/// How many fields there are to pick from.
std::uint8_t scribbled_fields();

/// For a client whose node is served by hand.
struct silent_line final : channel::node_line {
  bool ring() override { return true; }
  void add_ballast() override {}
  std::uint32_t take_tokens(channel::token_kind /*kind*/, std::uint32_t count) override {
    return count;
  }
  std::uint32_t count_tokens(channel::token_kind /*kind*/) override { return 0; }
};

} // namespace rdsd::fuzz
