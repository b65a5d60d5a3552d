#pragma once

#include "actors/client_messages.hpp"

#include <chrono>
#include <functional>

/// Messages about service names. Include actors/messages.hpp.
namespace rdsd {

enum class name_action : std::uint8_t { add, remove, ask_over_sidr };

/// Session -> node, for the socket with this cookie.
struct name_request {
  name_action action = name_action::add;
  std::uint64_t cookie = 0;
  /// A registration, or else a name. It has not been checked.
  std::string body;
  /// These two are for SIDR.
  ip_address host;
  std::uint64_t patience_ms = 0;
  rt::envelope<request_done> reply;
};

/// What a lookup over SIDR starts with.
struct sidr_plan {
  ip_address from;
  ip_address to;
  std::vector<std::byte> query;
  std::chrono::milliseconds patience{};
  user_claim descriptor;
  /// Without an error, its text is the answer's bytes.
  rt::envelope<request_done> reply;
};

/// SIDR listener -> node, on the first loop. The kernel rejects one that is dropped.
struct sidr_query {
  /// As the request claims.
  ip_address from;
  ip_address asked;
  std::vector<std::byte> bytes;
  std::function<void(bool is_found, byte_view answer)> reply;
};

} // namespace rdsd
