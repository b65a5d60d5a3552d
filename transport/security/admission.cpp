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

} // namespace rdsd
