#pragma once

#include "api/base/datagram.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace rdsd {

// Why a datagram did not reach an application, or may not have. The sender's node counts the first
// two groups, and the receiver's the last. docs/operations.md explains each.
// clang-format off
#define RDSD_DISCARDS(each)                                                                        \
  each(refused_no_socket) each(refused_cancelled) each(refused_no_route) each(refused_node_limit)  \
  each(refused_deadline) each(refused_flow_stopped) each(refused_user_limit)                       \
  each(refused_partition)                                                                          \
                                                                                                   \
  each(in_doubt_cancelled) each(in_doubt_peer_restarted) each(in_doubt_node_fault)                 \
  each(in_doubt_deadline) each(in_doubt_flow_stopped) each(in_doubt_linger_over)                   \
  each(in_doubt_socket_dropped)                                                                    \
                                                                                                   \
  each(arrived_no_socket) each(arrived_kernel_overrun) each(arrived_ping_overrun)                  \
  each(arrived_not_a_question) each(arrived_question_overrun)                                      \
  each(arrived_partition)                                                                          \
  each(unread_at_close)
// clang-format on

enum class discard : std::uint8_t {
#define RDSD_ENUMERATOR(name) name,
  RDSD_DISCARDS(RDSD_ENUMERATOR)
#undef RDSD_ENUMERATOR
};

inline constexpr std::array discard_names{
#define RDSD_NAME(name) std::string_view{#name},
    RDSD_DISCARDS(RDSD_NAME)
#undef RDSD_NAME
};

/// For any outcome but `acknowledged`.
constexpr discard discard_for(outcome ending) {
  switch (ending) {
  case outcome::refused_no_socket:
    return discard::refused_no_socket;
  case outcome::refused_cancelled:
    return discard::refused_cancelled;
  case outcome::refused_no_route:
    return discard::refused_no_route;
  case outcome::refused_node_limit:
    return discard::refused_node_limit;
  case outcome::refused_deadline:
    return discard::refused_deadline;
  case outcome::refused_flow_stopped:
    return discard::refused_flow_stopped;
  case outcome::refused_user_limit:
    return discard::refused_user_limit;
  case outcome::refused_partition:
    return discard::refused_partition;
  case outcome::in_doubt_cancelled:
    return discard::in_doubt_cancelled;
  case outcome::in_doubt_peer_restarted:
    return discard::in_doubt_peer_restarted;
  case outcome::in_doubt_deadline:
    return discard::in_doubt_deadline;
  case outcome::in_doubt_flow_stopped:
    return discard::in_doubt_flow_stopped;
  case outcome::in_doubt_node_fault:
  case outcome::acknowledged:
    break;
  }
  return discard::in_doubt_node_fault;
}

} // namespace rdsd
