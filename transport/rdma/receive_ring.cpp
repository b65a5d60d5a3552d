#include "transport/rdma/receive_ring.hpp"

#include <cassert>

namespace rdsd::rdma {

receive_ring::~receive_ring() {
  if (!queue_->stop())
    for (auto& each : posted_)
      each.abandon();
}

result<std::uint32_t> receive_ring::refill(std::uint32_t used) {
  if (queue_->is_stopped())
    return 0U;
  assert(used <= posted_.size());
  for (; used > 0; --used)
    posted_.pop_front();
  chain_.clear();
  while (auto fresh = account_->take()) {
    chain_.push_back({fresh.id(), fresh.bytes(), fresh.key()});
    posted_.push_back(std::move(fresh));
  }
  if (!chain_.empty())
    if (auto posted = queue_->post(chain_); !posted)
      return posted.error();
  return static_cast<std::uint32_t>(chain_.size());
}

} // namespace rdsd::rdma
