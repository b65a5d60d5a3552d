#pragma once

#include <cstdint>
#include <string_view>

namespace rdsd {

enum class transport_kind : std::uint8_t { tcp, rdma };

constexpr std::string_view to_string(transport_kind kind) {
  return kind == transport_kind::tcp ? "tcp" : "rdma";
}

} // namespace rdsd
