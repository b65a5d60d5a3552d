#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Fails, saying why and what to do, if too little memory can be registered. Without a device it
/// waits for one. A later loop's driver shares the memory cap of the first loop's, which must be
/// among that loop's drivers.
result<std::unique_ptr<link_driver>> make_rdma_driver(rt::loop& home, node_context& node);

} // namespace rdsd
