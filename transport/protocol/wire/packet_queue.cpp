#include "transport/protocol/wire/packet_queue.hpp"

namespace rdsd {

void packet_queue::push(packet content) {
  footprint_ += footprint_of(content);
  const auto place = content.control ? fixed_++ : packets_.size();
  packets_.insert(packets_.begin() + static_cast<std::ptrdiff_t>(place), std::move(content));
}

std::span<iovec> packet_queue::peek(std::span<iovec> out) const {
  std::size_t used = 0;
  std::size_t skip = written_;
  for (const auto& each : packets_) {
    for (const auto part : each.parts) {
      if (used == out.size())
        return out;
      if (skip < part.size())
        out[used++] = {const_cast<std::byte*>(part.data()) + skip, part.size() - skip};
      skip -= std::min(skip, part.size());
    }
  }
  return out.first(used);
}

void packet_queue::consume(std::size_t bytes) {
  written_ += bytes;
  for (; !packets_.empty() && written_ >= packets_.front().size; packets_.pop_front()) {
    written_ -= packets_.front().size;
    footprint_ -= footprint_of(packets_.front());
    fixed_ -= fixed_ > 0 ? 1 : 0;
  }
  if (written_ > 0)
    fixed_ = std::max<std::size_t>(fixed_, 1);
}

void packet_queue::return_borrowed() {
  for (auto& each : packets_)
    each.return_borrowed();
}

} // namespace rdsd
