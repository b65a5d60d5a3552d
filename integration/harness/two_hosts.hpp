#pragma once

#include "integration/harness/node.hpp"

namespace rdsd::harness {

/// Two private networks, joined by two veth pairs. On rail `r`, host `h` has the interface
/// rail`r` and the address 10.0.`r`.`h+1`/24.
class two_hosts {
public:
  /// It takes root, `ip`, `ss` and `nft`.
  static bool is_available();

  two_hosts();

  static ip_address address(std::size_t host, std::size_t rail);
  /// For a node with both of the host's addresses.
  node_options options(std::size_t host, std::vector<std::string> flags = {}) const;

  /// The host drops, without a word, all that arrives on the rail.
  void deafen(std::size_t host, std::size_t rail) const;
  /// Undoes that, on both hosts and rails.
  void heal() const;
  /// Aborts the rail's TCP connections.
  void reset(std::size_t rail) const;
  /// Runs a command on the host. Its words are those between the spaces.
  void run(std::size_t host, const std::string& command) const;

private:
  std::array<private_network, 2> networks_;
};

} // namespace rdsd::harness
