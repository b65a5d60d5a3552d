#include "actors/daemon/own_addresses.hpp"

#include "actors/runtime/log.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <sys/epoll.h>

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
  if (settings.on_demand) {
    rdma_at_start_ = node_.rdma_unavailable;
    return {};
  }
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
  rdma_at_start_ = node_.rdma_unavailable;
  follow_changes();
  return {};
}

void own_addresses::follow_changes() {
  const auto tell_node = [this] { rt::tell(node_.node, host_changed{}); };
  for (const auto& driver : node_.drivers)
    driver->on_change = tell_node;
  subscription_ = machine::subscribe();
  if (!subscription_)
    return log::warning("{}", system_failure("cannot follow the host's interfaces").text);
  changes_.emplace(*node_.home, subscription_.get(), EPOLLIN,
                   [this, tell_node](std::uint32_t /*events*/) {
                     machine::discard_news(subscription_.get());
                     tell_node();
                   });
}

std::vector<rail> own_addresses::survey() {
  if (node_.settings.on_demand) // Its addresses are whichever its clients happen to bind.
    return {};
  machine_.refresh();
  std::set<ip_address> with_rdma;
  for (const auto& address : listening_)
    if (listen_for_rdma(address))
      with_rdma.insert(address);
  auto rails = candidate_rails();
  for (auto& each : rails) {
    each.tcp = node_.settings.transport != transport_choice::rdma;
    each.rdma = with_rdma.contains(each.address) || with_rdma.contains(each.address.wildcard());
  }
  return rails;
}

std::vector<rail> own_addresses::candidate_rails() {
  std::vector<rail> rails;
  rails.reserve(max_rails);
  for (const auto& address : node_.settings.addresses)
    rails.push_back(machine_.describe(address));
  if (rails.empty()) {
    for (const auto& [address, each] : machine_.addresses())
      if (!address.is_loopback() && !address.is_link_local() && listens_on(address) &&
          !node_.settings.dial_instead.contains(address))
        rails.push_back(each);
    std::ranges::stable_sort(
        rails, {}, [](const rail& each) { return std::pair{!each.address.is_v4(), each.device}; });
  }
  rails.resize(std::min(rails.size(), max_rails));
  return rails;
}

bool own_addresses::listen_for_rdma(const ip_address& address) {
  auto* driver = node_.driver_of(transport_kind::rdma);
  if (driver == nullptr)
    return false;
  const auto listening = driver->listen(address);
  const auto why_not = listening ? "" : listening.error().text;
  rdma_failures_[address] = why_not;
  // A start that fails says only why. The first survey comes after the line that says it is ready.
  if (rdma_at_start_ &&
      std::exchange(rdma_logged_.try_emplace(address, *rdma_at_start_).first->second, why_not) !=
          why_not)
    log::info("{} takes {}{}", to_string(address),
              listening ? "RDMA links" : "no RDMA links: ", why_not);
  const bool works_somewhere =
      std::ranges::any_of(rdma_failures_, [](const auto& each) { return each.second.empty(); });
  node_.set_rdma_unavailable(works_somewhere ? "" : why_not);
  return bool{listening};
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
  listen_for_rdma(address);
  if (!address.is_loopback() && !node_.settings.admission.needs_key &&
      !std::exchange(has_warned_, true))
    warner_.start({}); // From the loop, since a start that fails says only why.
  return {};
}

void own_addresses::warn_of_strangers() const {
  const auto& settings = node_.settings;
  log::warning("{}, so {} can send to its ports as any peer, and links may be unencrypted",
               settings.keys ? "this node runs with --key-optional" : "this node has no --key-file",
               settings.admission.allowed_peers.empty() ? "whoever reaches it"
                                                        : "whoever has an allowed address");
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
  rdma_failures_.erase(address);
}

} // namespace rdsd
