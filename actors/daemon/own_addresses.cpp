#include "actors/daemon/own_addresses.hpp"

#include "actors/runtime/log.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <algorithm>

namespace rdsd {
namespace {

std::ptrdiff_t likeness(const ip_address& one, const ip_address& other) {
  return std::ranges::mismatch(one.bytes, other.bytes).in1 - one.bytes.begin();
}

} // namespace

result<> own_addresses::start() {
  const auto& settings = node_.settings;
  for (const auto& address : settings.addresses)
    if (!machine_.has(address))
      return failure{EADDRNOTAVAIL, to_string(address) + " is not an address of this host"};
  if (settings.on_demand)
    return {};
  patience_ms_ = 200;
  for (const auto& address : settings.addresses)
    if (auto listening = listen(address); !listening)
      return listening;
  if (settings.addresses.empty()) {
    if (auto v4 = listen(ip_address::from(in_addr{})); !v4)
      return v4;
    if (auto v6 = listen(ip_address{}); !v6 && v6.error().code == EADDRINUSE)
      return v6; // Any other failure means that this host does without IPv6.
  }
  patience_ms_ = 0;
  if (!rdma_listens_ && !rdma_failure_.empty()) {
    node_.rdma_unavailable = rdma_failure_;
    node_.drivers.erase(node_.drivers.begin());
  }
  return {};
}

bool own_addresses::owns(const ip_address& address) {
  if (!node_.settings.addresses.empty())
    return is_listed(address);
  if (node_.settings.dial_instead.contains(address) || !machine_.has(address))
    return false;
  return !node_.settings.on_demand || listens_on(address) ||
         tcp::is_free({address, node_.settings.listen_port});
}

result<ip_address> own_addresses::source_for(const ip_address& destination) {
  if (owns(destination))
    return destination;
  auto routed = machine::route_to(destination);
  if (routed && owns(*routed))
    return routed;
  const bool detour = node_.settings.dial_instead.contains(destination);
  std::optional<ip_address> best;
  for (const auto& each : node_.settings.addresses)
    if (each.is_v4() == destination.is_v4() &&
        (!each.is_loopback() || destination.is_loopback() || detour) &&
        (!best || likeness(each, destination) > likeness(*best, destination)))
      best = each;
  if (best)
    return *best;
  // Another node has 127.0.0.1, but there is more of 127/8.
  if (destination.is_v4() && destination.is_loopback())
    for (auto next = ip_address::from(in_addr{htonl(INADDR_LOOPBACK)}); next.bytes[15] < 255;
         ++next.bytes[15])
      if (owns(next))
        return next;
  if (!routed)
    return routed;
  return failure{ENETUNREACH, "no address of this node reaches " + to_string(destination)};
}

result<> own_addresses::claim(const ip_address& address) {
  const auto& listed = node_.settings.addresses;
  std::vector<ip_address> wanted{address};
  if (address.is_wildcard() && !listed.empty()) {
    wanted = listed;
    std::erase_if(wanted, [&](const ip_address& each) { return each.is_v4() != address.is_v4(); });
  } else if (!address.is_wildcard()) {
    if (listed.empty() && !machine_.has(address))
      machine_.refresh();
    if (listed.empty() ? !machine_.has(address) : !is_listed(address))
      wanted.clear();
  }
  if (wanted.empty())
    return failure{EADDRNOTAVAIL, address.is_wildcard() ? "the node has no address of that family"
                                                        : "it is not an address of this node"};
  for (const auto& each : wanted)
    if (node_.settings.on_demand && !listens_on(each))
      if (auto listening = each.is_wildcard() ? listen_on_wildcard(each) : listen(each); !listening)
        return listening;
  return {};
}

bool own_addresses::is_listed(const ip_address& address) const {
  return std::ranges::count(node_.settings.addresses, address) != 0;
}

bool own_addresses::listens_on(const ip_address& address) const {
  return listening_.contains(address) || listening_.contains(address.wildcard());
}

result<> own_addresses::listen(const ip_address& address) {
  // The last driver is the one that must work.
  auto& drivers = node_.drivers;
  auto needed = drivers.back()->listen(address);
  // A killed predecessor gives up its lock and its listeners in no fixed order.
  for (; !needed && needed.error().code == EADDRINUSE && patience_ms_ > 0; --patience_ms_) {
    usleep(1000);
    needed = drivers.back()->listen(address);
  }
  if (!needed)
    return needed;
  listening_.insert(address);
  if (drivers.size() > 1) {
    const auto listening = drivers.front()->listen(address);
    rdma_listens_ = rdma_listens_ || listening;
    if (!listening) {
      rdma_failure_ = listening.error().text;
      log::info("{} takes TCP links only: {}", to_string(address), rdma_failure_);
    }
  }
  return {};
}

/// Our own listeners on single addresses would be in its way.
result<> own_addresses::listen_on_wildcard(const ip_address& wildcard) {
  auto singles = listening_;
  std::erase_if(singles, [&](const ip_address& each) { return each.wildcard() != wildcard; });
  for (const auto& each : singles)
    stop_listening(each);
  auto listening = listen(wildcard);
  for (const auto& each : listening ? std::set<ip_address>{} : singles)
    if (const auto restored = listen(each); !restored)
      log::error("{}", restored.error().text);
  return listening;
}

void own_addresses::stop_listening(const ip_address& address) {
  for (const auto& driver : node_.drivers)
    driver->stop_listening(address);
  listening_.erase(address);
}

} // namespace rdsd
