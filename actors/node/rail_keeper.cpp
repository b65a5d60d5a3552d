#include "actors/node/rail_keeper.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"

namespace rdsd {

bool rail_keeper::keep_mode(const link_order& order) {
  if (!order.mode || order.number != link_id{})
    return false;
  const auto* own = find_rail(node_.commons->rails, order.address);
  const auto address = own != nullptr ? own->address : order.address;
  if (own == nullptr && !node_.addresses->owns(address) && !peers_.has_heard_of(address) &&
      !node_.commons->modes->contains(address))
    return false;
  log::info("rail {}: {} by the operator", to_string(address), to_string(*order.mode));
  raise_event(node_, {.kind = node_event_kind::configuration_changed,
                      .local = {address},
                      .text = fmt::format("{} by the operator", to_string(*order.mode))});
  auto modes = *node_.commons->modes;
  modes[address] = *order.mode;
  node_.commons->modes = std::make_shared<address_modes::element_type>(std::move(modes));
  survey(true);
  return true;
}

void rail_keeper::survey(bool has_new_modes) {
  auto rails = node_.addresses->survey();
  auto& known = node_.commons->rails;
  const auto& modes = node_.commons->modes;
  for (auto& each : rails) {
    if (const auto mode = modes->find(each.address); mode != modes->end())
      each.mode = mode->second;
    if (const auto* before = find_rail(known, each.address); !before || before->up != each.up)
      log::info("rail {}: {}", to_string(each.address), each.up ? "up" : "down");
  }
  raise_rail_events(node_, known, rails);
  if (std::exchange(known, rails) != rails || has_new_modes)
    for (const auto& group : peers_.groups())
      rt::tell(group, rails_changed{rails, modes});
}

} // namespace rdsd
