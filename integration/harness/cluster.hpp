#pragma once

#include "integration/harness/background.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/harness/traffic.hpp"

#include <deque>

/// The delivery suite is the same for every transport. Its environment:
///   RDSD_TEST_TRANSPORT   tcp (the default) or rdma
///   RDSD_TEST_ADDRESSES   at least 8 local IPv4 addresses, with commas between them; the default
///                         is random loopback ones. Tests that share them cannot run side by side.
///   RDSD_TEST_ADDRESSES6  at least 2 local IPv6 addresses; the default is a private network
///   RDSD_TEST_KEY         if set, the nodes have a key
///   RDSD_TEST_SLOW        1 on an emulated machine: smaller volumes and longer deadlines
namespace rdsd::harness {

std::string transport_under_test();
std::vector<ip_address> ipv4_test_addresses(std::size_t count);
/// Empty if RDSD_TEST_ADDRESSES6 is not set.
std::vector<ip_address> ipv6_test_addresses(std::size_t count);

/// One running node per address, on the transport under test. In the end it fails the test unless
/// there is a link, and all links use that transport.
class cluster {
public:
  /// `flags` are further arguments for each rdsd.
  explicit cluster(std::size_t count, std::vector<std::string> flags = {})
      : cluster(ipv4_test_addresses(count), nullptr, std::move(flags)) {}
  explicit cluster(const std::vector<ip_address>& addresses,
                   const private_network* network = nullptr, std::vector<std::string> flags = {});
  ~cluster();
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;

  node& operator[](std::size_t index) { return nodes_.at(index); }
  /// Adds a node that is not started yet.
  node& add(const ip_address& address);

private:
  const private_network* network_;
  key_file keys_;
  std::vector<std::string> flags_;
  std::deque<node> nodes_;
};

/// Starts `late` and binds a port there, before `waiting` can find the port unbound.
client start_with_port(node& late, std::uint16_t port, const node& waiting);

/// Sends one datagram and takes it out again, which leaves the link up and nothing outstanding.
void warm_up(const client& sender, const client& receiver);

/// Waits for a link of this node, and breaks it.
void break_link(const node& at);

} // namespace rdsd::harness
