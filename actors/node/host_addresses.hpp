#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/links/rails.hpp"

namespace rdsd {

/// The addresses of the machine under a node, or of a simulated one.
class host_addresses {
public:
  virtual ~host_addresses() = default;

  virtual bool owns(const ip_address& address) = 0;
  /// The node's address that best reaches `destination`.
  virtual result<ip_address> source_for(const ip_address& destination) = 0;
  /// A socket is about to bind `address`, which may be a wildcard.
  virtual result<> claim(const ip_address& address) = 0;
  /// Looks at the node's rails as they are now. The node is sent `host_changed` when it should.
  virtual std::vector<rail> survey() = 0;
};

} // namespace rdsd
