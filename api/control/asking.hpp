#pragma once

#include "api/base/address.hpp"
#include "api/base/question.hpp"

#include <chrono>

/// Questions to a node, over an ordinary socket. This uses only the library's public calls.
namespace rdsd::control {

struct service_answer {
  service_header header;
  std::vector<std::byte> body;
};

/// Waits for the next answer from `node`, and drops any other datagram. ETIMEDOUT at the deadline.
result<service_answer> next_answer(int fd, const ip_address& node,
                                   std::chrono::steady_clock::time_point deadline);

/// Asks until `node` answers with anything but `busy`, under an id of its own choice. `fd` is a
/// native socket that is bound, and used for nothing else meanwhile. Let it linger: a question that
/// is cut off by a close counts as lost, while one whose deadline passes does not.
///
/// ECONNREFUSED means that the node takes no questions, EBUSY that it was busy to the end, and
/// ETIMEDOUT that it has not answered. A kernel never does.
result<service_answer> ask(int fd, const ip_address& node, service_kind service,
                           std::uint8_t version, byte_view body,
                           std::chrono::steady_clock::time_point deadline);

} // namespace rdsd::control
