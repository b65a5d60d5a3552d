#include "transport/protocol/packet.hpp"

#include <algorithm>

namespace rdsd {

packet packet::of_control(byte_view frames) {
  packet made{.size = frames.size(), .control = true, .storage = block{frames.size()}};
  std::ranges::copy(frames, made.storage.bytes().begin());
  made.parts.emplace_back(made.storage.bytes());
  return made;
}

void packet::return_borrowed() {
  if (lenders.empty())
    return;
  block copy{size};
  auto out = copy.bytes().begin();
  for (const auto part : parts)
    out = std::ranges::copy(part, out).out;
  storage = std::move(copy);
  parts.assign(1, storage.bytes());
  lenders.clear();
  receipt.reset();
}

} // namespace rdsd
