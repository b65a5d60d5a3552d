#include "transport/protocol/wire/packet.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd {

packet packet::of_control(byte_view frames) {
  packet made{.size = frames.size(), .control = true, .storage = block{frames.size()}};
  std::ranges::copy(frames, made.storage.bytes().begin());
  made.parts.emplace_back(made.storage.bytes());
  return made;
}

void packet::copy_front(std::span<std::byte> out) const {
  for (auto part = parts.begin(); !out.empty(); ++part) {
    assert(part != parts.end());
    const auto length = std::min(part->size(), out.size());
    std::ranges::copy(part->first(length), out.begin());
    out = out.subspan(length);
  }
}

void packet::return_borrowed() {
  if (lenders.empty())
    return;
  block copy{size};
  copy_front(copy.bytes());
  storage = std::move(copy);
  parts.assign(1, storage.bytes());
  lenders.clear();
  receipt.reset();
}

} // namespace rdsd
