#include "integration/harness/cluster.hpp"

#include "integration/harness/verdict.hpp"

#include <algorithm>
#include <sstream>

namespace rdsd::harness {
namespace {

std::vector<ip_address> listed_addresses(const char* name, std::size_t count) {
  std::vector<ip_address> addresses;
  std::istringstream list{variable(name).value_or("")};
  for (std::string each; addresses.size() < count && std::getline(list, each, ',');)
    addresses.push_back(address_of(each));
  if (!addresses.empty() && addresses.size() < count)
    throw std::runtime_error{std::string{name} + " has fewer addresses than " +
                             std::to_string(count)};
  return addresses;
}

} // namespace

std::string transport_under_test() {
  return variable("RDSD_TEST_TRANSPORT").value_or("tcp");
}

std::vector<ip_address> ipv4_test_addresses(std::size_t count) {
  auto addresses = listed_addresses("RDSD_TEST_ADDRESSES", count);
  while (addresses.size() < count)
    addresses.push_back(fresh_loopback_address());
  return addresses;
}

std::vector<ip_address> ipv6_test_addresses(std::size_t count) {
  return listed_addresses("RDSD_TEST_ADDRESSES6", count);
}

cluster::cluster(const std::vector<ip_address>& addresses, const private_network* network,
                 std::vector<std::string> flags)
    : network_(network),
      flags_(variable("RDSD_TEST_KEY") ? keys_.flags(std::move(flags)) : std::move(flags)) {
  for (const auto& each : addresses)
    add(each).start();
}

node& cluster::add(const ip_address& address) {
  return nodes_.emplace_back(node_options{.addresses = {address},
                                          .transport = transport_under_test(),
                                          .flags = flags_,
                                          .network = network_,
                                          .started = false});
}

cluster::~cluster() {
  if (test_is_failing())
    return;
  try {
    wait_for("links, and only over " + transport_under_test(), [&] {
      std::vector<std::string> seen;
      for (const auto& each : nodes_)
        if (each.process().running())
          std::ranges::copy(each.link_transports(), std::back_inserter(seen));
      return !seen.empty() && seen == std::vector(seen.size(), transport_under_test());
    });
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

client start_with_port(node& late, std::uint16_t port, const node& waiting) {
  waiting.process().pause();
  late.start();
  client bound{late, port};
  waiting.process().resume();
  return bound;
}

void warm_up(const client& sender, const client& receiver) {
  sender.send(receiver.name(), "warm-up");
  if (receiver.receive().payload != "warm-up" || sender.flush() != 0)
    throw std::runtime_error{"the first datagram did not get through"};
}

void break_link(const node& at) {
  wait_for("a link to break", [&] { return at.reset_links() > 0; });
}

} // namespace rdsd::harness
