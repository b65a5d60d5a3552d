#pragma once

#include "integration/harness/network.hpp"

namespace rdsd::soak {

/// Makes trouble for the packets of a private network.
class packet_filter {
public:
  /// Packets from any of `from` to any of `to` vanish. An empty list stands for all addresses.
  struct black_hole {
    std::vector<ip_address> from;
    std::vector<ip_address> to;
  };

  /// It takes the right to make a network, `nft` and `ss`.
  static bool is_available();

  packet_filter();

  const harness::private_network& network() const { return network_; }

  /// Replaces all black holes at once.
  void set(const std::vector<black_hole>& holes) const;
  /// How many packets have vanished.
  std::uint64_t dropped() const;
  /// Has the kernel abort the TCP connections to this address.
  void abort_connections(const ip_address& address) const;

private:
  std::string run(const std::vector<std::string>& command) const;

  harness::private_network network_;
};

} // namespace rdsd::soak
