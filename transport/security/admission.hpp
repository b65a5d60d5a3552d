#pragma once

#include "transport/protocol/rails.hpp"

namespace rdsd {

/// With whom a node may have links, as far as addresses decide it.
struct admission {
  /// Empty to allow every address.
  std::vector<subnet> allowed_peers;
  /// These are allowed too, and may speak the kernel's dialect, which has no place for a key.
  std::vector<subnet> kernel_peers;
  /// The node has a key, and takes no native link without it.
  bool needs_key = false;

  /// Each fails with EACCES.
  result<> check(const ip_address& peer) const;
  result<> check_kernel(const ip_address& peer) const;
};

} // namespace rdsd
