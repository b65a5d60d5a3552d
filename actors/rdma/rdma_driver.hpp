#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Fails, saying why and what to do, if this machine cannot run RDMA links.
result<std::unique_ptr<link_driver>> make_rdma_driver(rt::loop& home, node_context& node);

} // namespace rdsd
