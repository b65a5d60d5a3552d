#pragma once

#include "transport/rdma/buffer_pool.hpp"
#include "transport/rdma/channel_windows.hpp"
#include "transport/rdma/verbs/device_claim.hpp"

namespace rdsd::rdma {

/// What the links of one loop share on one device.
struct device {
  static result<device> open(ibv_context* context, const std::shared_ptr<memory_budget>& budget);

  ibv_context* context = nullptr;
  std::shared_ptr<const device_claim> claim;
  /// It holds the claim too, so all that lives in it does.
  std::shared_ptr<ibv_pd> domain;
  std::shared_ptr<buffer_pool> pool;
  std::shared_ptr<channel_windows> windows;
  /// The most pieces that it gathers a send from.
  std::size_t most_pieces = 1;
  /// The most entries of a shared receive queue. 0 if it has none.
  std::size_t most_shared_receives = 0;
  std::shared_ptr<const device_alarm> alarm;
};

/// Looks at the machine's devices afresh, and fails if there are none.
result<> find_devices();
/// Fails, saying what to do, unless some device can register memory for a link.
result<> try_out_devices(const std::shared_ptr<memory_budget>& budget);

} // namespace rdsd::rdma
