#pragma once

#include "transport/rdma/work_queue.hpp"

#include <infiniband/verbs.h>

#include <cassert>

namespace rdsd::rdma {

inline ibv_sge entry_for(byte_view bytes, std::uint32_t key) {
  return {reinterpret_cast<std::uintptr_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
          key};
}

/// Links receives into one chain, and gives it to `post` for a queue of either kind.
posted_receives post_receives(auto* queue, std::span<const receive_request> chain, auto post) {
  assert(queue != nullptr && !chain.empty() && chain.size() <= max_receive_chain);
  std::array<ibv_sge, max_receive_chain> entries;
  std::array<ibv_recv_wr, max_receive_chain> requests;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    entries[i] = entry_for(chain[i].bytes, chain[i].key);
    requests[i] = {chain[i].id, i + 1 < chain.size() ? &requests[i + 1] : nullptr, &entries[i], 1};
  }
  ibv_recv_wr* refused = requests.data();
  if (const int code = post(queue, requests.data(), &refused); code != 0)
    return {static_cast<std::size_t>(refused - requests.data()),
            system_failure("cannot post RDMA receives", code > 0 ? code : ENOMEM)};
  return {chain.size()};
}

} // namespace rdsd::rdma
