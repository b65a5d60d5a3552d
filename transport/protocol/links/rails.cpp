#include "transport/protocol/links/rails.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd {
namespace {

struct candidate {
  address_pair ends;
  bool usable = false;
};

bool may_dial(const rail& from, const ip_address& to, const dial_policy& policy) {
  // Every interface is on the link-local subnet, so that says nothing of what reaches what.
  if (from.address.is_v4() != to.is_v4() || from.address.is_link_local() || to.is_link_local())
    return false;
  if (from.address.is_loopback() || to.is_loopback())
    return from.address.is_loopback() && to.is_loopback() && policy.peer_is_local;
  return subnet{from.address, from.subnet_bits}.contains(to);
}

/// Those on a common subnet come first, each part in an order that is the same seen from both ends.
std::vector<candidate> candidates(std::span<const rail> ours, std::span<const rail> theirs,
                                  const dial_policy& policy) {
  std::vector<candidate> near;
  std::vector<candidate> routed;
  for (const auto& far : theirs) {
    if (find_rail(ours, far.address) != nullptr) // Such as a bridge that every host has.
      continue;
    const bool allowed = std::ranges::any_of(
        policy.allowed, [&](const subnet& each) { return each.contains(far.address); });
    for (const auto& own : ours) {
      const candidate pair{{own.address, far.address}, own.is_usable() && far.is_usable()};
      if (may_dial(own, far.address, policy))
        near.push_back(pair);
      else if (allowed && own.address.is_v4() == far.address.is_v4() &&
               own.address.is_loopback() == far.address.is_loopback() &&
               !own.address.is_link_local() && !far.address.is_link_local())
        routed.push_back(pair);
    }
  }
  for (auto* part : {&near, &routed})
    std::ranges::sort(*part, {}, [](const candidate& each) -> std::pair<ip_address, ip_address> {
      return std::minmax(each.ends.local, each.ends.remote);
    });
  near.insert(near.end(), routed.begin(), routed.end());
  return near;
}

bool share_device(std::span<const rail> rails, const ip_address& one, const ip_address& other) {
  const auto* first = find_rail(rails, one);
  const auto* second = find_rail(rails, other);
  return one == other || (first != nullptr && second != nullptr && first->device != 0 &&
                          first->device == second->device);
}

} // namespace

result<subnet> subnet::parse(std::string_view text) {
  const auto slash = text.find('/');
  const auto base = ip_address::parse(text.substr(0, slash));
  if (!base)
    return base.error();
  if (slash == std::string_view::npos)
    return subnet{*base};
  const unsigned most = base->is_v4() ? 32 : 128;
  const auto bits = parse_port(text.substr(slash + 1));
  if (!bits || *bits > most)
    return failure{EINVAL, fmt::format("'{}' needs a prefix length from 0 to {}", text, most)};
  return subnet{*base, static_cast<std::uint8_t>(128 - most + *bits)};
}

bool subnet::contains(const ip_address& address) const {
  const std::size_t whole = bits / 8U;
  return base.is_v4() == address.is_v4() &&
         std::ranges::equal(std::span{base.bytes}.first(whole),
                            std::span{address.bytes}.first(whole)) &&
         (bits % 8 == 0 || (base.bytes.at(whole) ^ address.bytes.at(whole)) >> (8 - bits % 8) == 0);
}

const rail* find_rail(std::span<const rail> rails, const ip_address& address) {
  const auto found =
      std::ranges::find(rails, address.bytes, [](const rail& each) { return each.address.bytes; });
  return found == rails.end() ? nullptr : &*found;
}

rail_match match_rails(std::span<const rail> ours, std::span<const rail> theirs,
                       const dial_policy& policy) {
  // Rails that are down keep their partners, so that losing one does not reshuffle the others.
  std::set<ip_address> paired;
  std::set<ip_address> served;
  std::vector<candidate> rest;
  rail_match match;
  for (const auto& each : candidates(ours, theirs, policy)) {
    const auto& [local, remote] = each.ends;
    match.dialable.insert(remote);
    if (paired.contains(local) || paired.contains(remote)) {
      rest.push_back(each);
      continue;
    }
    paired.insert({local, remote});
    if (each.usable)
      served.insert({local, remote});
    match.chosen.push_back(each.ends);
  }
  for (const auto& [ends, usable] : rest) {
    if (!usable)
      continue;
    const bool needed = !served.contains(ends.local) || !served.contains(ends.remote);
    (needed ? match.chosen : match.spare).push_back(ends);
    served.insert({ends.local, ends.remote});
  }
  return match;
}

std::string_view to_string(redundancy level) {
  constexpr std::array names{"down", "single", "asymmetric", "symmetric"};
  return names.at(static_cast<std::size_t>(level));
}

redundancy redundancy_of(std::span<const address_pair> links, std::span<const rail> ours,
                         std::span<const rail> theirs) {
  auto level = links.empty() ? redundancy::down : redundancy::single;
  for (const auto& one : links) {
    for (const auto& other : links) {
      const bool differ_here = !share_device(ours, one.local, other.local);
      const bool differ_there = !share_device(theirs, one.remote, other.remote);
      if (differ_here && differ_there)
        return redundancy::symmetric;
      if (differ_here || differ_there)
        level = redundancy::asymmetric;
    }
  }
  return level;
}

} // namespace rdsd
