#include "transport/security/admission.hpp"

#include <algorithm>

namespace rdsd {
namespace {

bool is_among(const std::vector<subnet>& list, const ip_address& address) {
  return std::ranges::any_of(list, [&](const subnet& each) { return each.contains(address); });
}

} // namespace

result<> admission::check(const ip_address& peer) const {
  if (allowed_peers.empty() || is_among(allowed_peers, peer) || is_among(kernel_peers, peer))
    return {};
  return failure{EACCES, to_string(peer) + " is not listed with --allow-peer"};
}

result<> admission::check_kernel(const ip_address& peer) const {
  if (needs_key && !is_among(kernel_peers, peer))
    return failure{EACCES, to_string(peer) + " speaks the kernel's dialect, which has no key, " +
                               "and is not listed with --kernel-peer"};
  return check(peer);
}

result<> admission::check_link(const link_credentials& link, std::span<const key_id> keys) const {
  for (const auto& address : {link.peer, link.source.value_or(link.peer)})
    if (auto allowed = check(address); !allowed)
      return allowed;
  if (link.key && std::ranges::find(keys, *link.key) == keys.end())
    return failure{EACCES, "its key " + to_string(*link.key) + " has been removed"};
  if (!link.key && needs_key)
    return failure{EACCES, "it has no key, and this node now requires one"};
  if (!keys.empty() && link.key != keys.front() && link.preferred_key != keys.front())
    return failure{EALREADY, "this node has a new first key"};
  return {};
}

} // namespace rdsd
