#include "transport/rdma/send_slots.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd::rdma {

std::uint64_t send_slots::take(lane which, buffer payload, handler done) {
  assert(has_free(which));
  ++busy_[index(which)];
  at(next_) = {which, std::move(payload), std::move(done)};
  return next_++;
}

std::size_t send_slots::buffers_held() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(slots_, [](const slot& each) { return bool{each.payload}; }));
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
