#pragma once

#include "api/client/entry.hpp"

namespace rdsd::client {

/// Linux's control messages on one send. Whatever fails here has set the error.
class linux_extras {
public:
  static bool knows(int type);

  /// Fails for a type that Linux lacks, or a message that is malformed.
  int take(int type, byte_view data);
  bool is_empty() const { return !cookie_ && !has_operation_ && !has_region_; }

  /// Whether a datagram of `size` bytes can be sent with these and `flags`.
  int check(const client_socket& socket, std::size_t size, int flags) const;
  /// It has been. The payload was copied, so a zero-copy send is complete at once.
  void conclude(client_socket& socket) const;

private:
  std::optional<std::uint32_t> cookie_;
  /// One-sided RDMA or an atomic.
  bool has_operation_ = false;
  bool has_region_ = false;
  bool names_region_ = false;
  bool is_misaligned_ = false;
};

} // namespace rdsd::client
