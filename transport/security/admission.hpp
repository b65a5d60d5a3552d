#pragma once

#include "transport/protocol/links/rails.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <optional>
#include <span>

namespace rdsd {

/// What a native link was let in on.
struct link_credentials {
  /// The address in the peer's hello.
  ip_address peer;
  /// Where it came from, if it was accepted.
  std::optional<ip_address> source;
  /// The key that the peer has proved to have.
  std::optional<key_id> key;
  /// The node's first key when the link was begun.
  std::optional<key_id> preferred_key;
};

/// With whom a node may have links.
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
  /// Whether a link may go on, though it was begun under other settings. `keys` are the node's now.
  /// It fails with EALREADY if the link is allowed, but a new one might get a better key.
  result<> check_link(const link_credentials& link, std::span<const key_id> keys) const;
};

} // namespace rdsd
