#include "transport/rdma/send_slots.hpp"

#include <cassert>

namespace rdsd::rdma {

std::uint64_t send_slots::take(strand which, buffer payload, handler done, std::size_t bytes) {
  assert(has_free(which));
  ++busy_[index(which)];
  at(next_) = {which, std::move(payload), std::move(done), bytes};
  return next_++;
}

std::size_t send_slots::buffered_bytes() const {
  std::size_t sum = 0;
  for (const auto& each : slots_)
    sum += each.payload ? each.bytes : 0;
  return sum;
}

void send_slots::complete(std::uint64_t id) {
  if (id >= next_)
    return;
  while (oldest_ <= id)
    free_oldest(true);
}

void send_slots::fail_all(bool released) {
  while (oldest_ < next_) {
    if (!released)
      at(oldest_).payload.abandon();
    free_oldest(false);
  }
}

void send_slots::free_oldest(bool succeeded) {
  auto& oldest = at(oldest_++);
  --busy_[index(oldest.which)];
  oldest.payload = {};
  if (const auto done = std::exchange(oldest.done, nullptr))
    done(succeeded);
}

} // namespace rdsd::rdma
