#include "actors/link/stranger_pass.hpp"

#include <fmt/core.h>

namespace rdsd {

stranger_pass::stranger_pass(node_context& node, bool was_accepted)
    : node_(node), is_in_force_(was_accepted),
      is_surplus_(was_accepted && ++node.commons->strangers > node.settings.max_strangers) {}

result<> stranger_pass::arrive_from(const ip_address& address) {
  if (!is_in_force_)
    return {};
  if (auto allowed = node_.admit(address); !allowed)
    return allowed;
  if (is_surplus_)
    return failure{EMFILE, fmt::format("{} links are waiting to say hello already",
                                       node_.settings.max_strangers)};
  const auto count = ++node_.strangers_from[address];
  address_ = address;
  if (count > max_per_address)
    return failure{EMFILE,
                   fmt::format("{} links from that address are waiting to say hello already",
                               max_per_address)};
  return {};
}

void stranger_pass::end() {
  if (!std::exchange(is_in_force_, false))
    return;
  --node_.commons->strangers;
  if (address_ && --node_.strangers_from.at(*address_) == 0)
    node_.strangers_from.erase(*address_);
}

} // namespace rdsd
