#pragma once

#include "api/base/service_name.hpp"

#include <algorithm>

namespace rdsd::rdma {

/// In the connection manager's port space RDMA_PS_UDP. An iWARP device has one space for all, where
/// a wildcard listener on the links' number would fail, and take those on other devices with it.
inline constexpr std::uint16_t sidr_port = 16387;

/// The bytes of the answer that a reply with this SIDR status amounts to. A node can only accept or
/// reject, so its answer is in the private data. A reply without any is the host's kernel's.
inline result<std::vector<std::byte>> answer_in_sidr_reply(int status, byte_view private_data) {
  if (std::ranges::any_of(private_data, [](std::byte each) { return each != std::byte{}; })) {
    std::vector<std::byte> answer{private_data.begin(), private_data.end()};
    answer.resize(name_answer_bytes);
    return answer;
  }
  if (status == static_cast<int>(name_status::unknown))
    return failure{EOPNOTSUPP, "nothing at the host listens for SIDR"};
  if (status == static_cast<int>(name_status::refused) ||
      status == static_cast<int>(name_status::wrong_version))
    return encode_name_answer({static_cast<name_status>(status)});
  return failure{EPROTO, "the SIDR reply has status " + std::to_string(status) + " and no answer"};
}

} // namespace rdsd::rdma
