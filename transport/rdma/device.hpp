#pragma once

#include "transport/rdma/buffer_pool.hpp"

#include <infiniband/verbs.h>

#include <map>

namespace rdsd::rdma {

/// What the links of one loop share on one device.
struct device {
  /// The connection manager owns it.
  ibv_context* context = nullptr;
  std::shared_ptr<ibv_pd> domain;
  std::shared_ptr<buffer_pool> pool;
};

/// The machine's RDMA devices, each opened when a link first needs it.
class device_set {
public:
  /// Fails, saying what to do, unless some device can register memory for a link.
  static result<device_set> discover(std::size_t memory_cap_bytes);

  result<device> open(ibv_context* context);

private:
  explicit device_set(memory_budget budget)
      : budget_(std::make_shared<memory_budget>(std::move(budget))) {}

  result<> try_out(ibv_context* context);

  std::shared_ptr<memory_budget> budget_;
  std::map<ibv_context*, device> open_;
};

} // namespace rdsd::rdma
