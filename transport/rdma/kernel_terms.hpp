#pragma once

#include "transport/protocol/wire/frames.hpp"

#include <vector>

/// The connection manager's private data on a link to Linux's own RDS.
namespace rdsd::rdma {

constexpr std::uint16_t kernel_port(bool is_v4) {
  return is_v4 ? 18634 : 16385;
}

/// What to connect with.
std::vector<std::byte> kernel_request(const connection_key& key);
/// Fails with EPROTO unless we speak the version that the kernel chose.
result<> check_kernel_reply(byte_view private_data, const connection_key& key);

struct kernel_agreement {
  connection_key key;
  /// What to accept with.
  std::vector<std::byte> reply;
};

/// `local` and `remote` are the connection manager's addresses, which the request must repeat.
/// Fails with EPROTO, or with EPROTONOSUPPORT if an rdsd node is asking.
result<kernel_agreement> answer_kernel_request(byte_view private_data, const ip_address& local,
                                               const ip_address& remote);

/// All that we ever reject with. After a larger number Linux would never connect again.
byte_view kernel_rejection();
bool is_kernel_rejection(byte_view private_data);

} // namespace rdsd::rdma
