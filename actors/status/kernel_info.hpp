#pragma once

#include "actors/status/status_json.hpp"

/// A node's status in the structures of Linux's RDS_INFO_* options.
namespace rdsd {

struct info_array {
  std::string bytes;
  std::size_t element_bytes = 0;
};

/// What a `status_request` must ask for, for this option.
std::uint32_t datagrams_listed_for(int option);

/// Fails with ENOPROTOOPT where Linux does.
result<info_array> kernel_info(int option, const node_status& status,
                               const std::vector<loop_status>& loops, bool has_rdma);

} // namespace rdsd
