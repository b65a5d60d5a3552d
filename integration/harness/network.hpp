#pragma once

#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"
#include "integration/harness/child_process.hpp"

#include <vector>

namespace rdsd {
/// Lets GoogleTest print an endpoint.
std::ostream& operator<<(std::ostream& out, const endpoint& where);
} // namespace rdsd

namespace rdsd::harness {

ip_address address_of(std::string_view text);

/// A loopback address that this process has not had before, drawn at random so that test runs on
/// one machine do not meet.
ip_address fresh_loopback_address();

/// A blocking TCP socket. Port 0 picks a free one.
unique_fd tcp_listen(const endpoint& where);
endpoint tcp_local_endpoint(int fd);
/// A blocking TCP socket, or none if the connection was refused.
unique_fd tcp_connect(const ip_address& from, const endpoint& to);

/// A network of its own, whose only interface is a loopback with `addresses` added. Clients need
/// not enter it: they reach a node inside through its socket file.
class private_network {
public:
  /// Whether this user may make one, as root or through a user namespace.
  static bool is_available();

  /// The addresses must be IPv6. All of 127/8 is there anyway.
  explicit private_network(const std::vector<ip_address>& addresses = {});

  /// Moves the calling process in. It must have one thread, as in `child_options::prepare`.
  void enter() const;
  /// A process that is in it.
  pid_t holder() const { return holder_.pid(); }

private:
  /// Keeps the namespaces alive.
  child_process holder_;
};

} // namespace rdsd::harness
