#include "actors/management/change_plan.hpp"

#include "actors/config/ini.hpp"
#include "actors/config/values.hpp"
#include "api/base/text_lines.hpp"
#include "transport/protocol/links/rail_modes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace rdsd::management {
namespace {

constexpr std::size_t max_list_values = 4096;

using verdict = std::optional<refusal>;

/// A list may have commas between its values, as in the file. Empty text is no value.
config::value_list values_for(const config::setting& what, const item& given) {
  config::value_list values;
  const bool is_list = what.value.form == config::shape::list;
  for (std::string_view rest : given.values) {
    while (!rest.empty()) {
      const auto end = is_list ? std::min(rest.find(','), rest.size()) : rest.size();
      values.emplace_back(trimmed(rest.substr(0, end)));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  return values;
}

/// The values as the setting prints them.
result<config::value_list> checked_values(const config::setting& what,
                                          const config::value_list& values) {
  if (values.size() > (what.value.form == config::shape::list ? max_list_values : 1))
    return failure{EINVAL, "there are too many values"};
  node_settings scratch;
  for (const auto& each : values) {
    if (config::layer unused; !config::assign(unused, what, each, {}, {}))
      return failure{EINVAL, "that looks like a key, which belongs in a file"};
    if (each.size() > config::max_value_bytes)
      return failure{EINVAL, fmt::format("a value has at most {} bytes", config::max_value_bytes)};
    if (what.value.form == config::shape::path && !each.starts_with('/'))
      return failure{EINVAL, "the path must be absolute"};
    if (const auto parsed = what.value.parse(each, scratch); !parsed)
      return failure{EINVAL, config::legible(parsed.error().text)};
  }
  return values.empty() ? values : what.value.print(scratch);
}

/// Whether `rule` is that of the partition or class `name`.
bool is_rule_for(const config::setting& what, std::string_view rule, std::string_view name) {
  return (what.name == "partition" || what.name == "class") &&
         config::lower_case(rule.substr(0, rule.find_first_of(": "))) == config::lower_case(name);
}

result<config::value_list> edited(const config::setting& what, config::value_list list, edit how,
                                  const config::value_list& by) {
  for (const auto& given : by) {
    if (how == edit::remove && std::erase_if(list, [&](const std::string& rule) {
                                 return is_rule_for(what, rule, given);
                               }) != 0)
      continue;
    auto printed = checked_values(what, {given});
    if (!printed)
      return printed;
    for (const auto& each : *printed) {
      if (how == edit::remove && std::erase(list, each) == 0)
        return failure{EINVAL, fmt::format("it does not have '{}'", config::legible(each))};
      if (how == edit::add && std::ranges::count(list, each) == 0)
        list.push_back(each);
    }
  }
  return list;
}

class planner {
public:
  planner(const authority& caller, const node_facts& node) : caller_(caller), node_(node) {}

  verdict take(const attribute& named, const item& given) {
    if (named.setting != nullptr)
      return take_setting(*named.setting, given, named.item);
    const bool is_rail = named.within->name == "rails";
    if ((!is_rail && named.within->name != "links") || named.parts.size() != 2 ||
        config::lower_case(named.parts[1]) != "mode" || named.is_pattern())
      return refusal{error::read_only,
                     "it cannot be set: only settings can, and the mode of one rail or link"};
    const auto mode = config::parse_word(
        given.how == edit::assign && given.values.size() == 1 ? given.values.front() : "",
        {"enabled", "drained", "disabled"});
    if (!mode)
      return refusal{error::bad_value, "a mode is set to enabled, drained or disabled"};
    const mode_order order{.mode = static_cast<link_mode>(*mode), .item = named.item};
    return is_rail ? take_rail(named.parts[0], order) : take_link(named.parts[0], order);
  }

  or_refusal<change_plan> finish() {
    for (const auto& [order, link] : links_)
      if (auto wrong = check_link(order, *link))
        return *wrong;
    if (auto wrong = check_way_back())
      return *wrong;
    std::ranges::stable_sort(plan_.orders, {}, [](const mode_order& each) {
      // An order for a rail replaces those of its links.
      const int phase = each.link != 0 ? 1 : 0;
      return std::pair{each.mode == link_mode::enabled ? phase - 2 : phase, each.mode};
    });
    if (edits_.empty())
      return std::move(plan_);
    auto wanted = node_.try_sets(sets_without(nullptr));
    if (!wanted && wanted.error().code == EINPROGRESS)
      return refusal{error::busy, wanted.error().text};
    if (!wanted)
      return refusal{error::bad_value, wanted.error().text, culprit()};
    plan_.settings = std::move(*wanted);
    return std::move(plan_);
  }

private:
  struct setting_edit {
    const config::setting* what = nullptr;
    /// Empty to take the Set away.
    std::optional<config::value_list> values;
    std::size_t item = 0;
  };

  verdict take_setting(const config::setting& what, const item& given, std::size_t position) {
    if (node_.given == nullptr)
      return refusal{error::read_only, "this node's settings are fixed"};
    if (what.when != config::changes::live)
      return refusal{error::needs_restart, "it takes a restart to change it"};
    if (caller_.is_remote && !is_set_remotely(what))
      return refusal{error::denied, "it can only be set on the node itself"};
    const bool is_relative = given.how == edit::add || given.how == edit::remove;
    if (is_relative && what.value.form != config::shape::list)
      return refusal{error::bad_value, "it is not a list"};
    auto earlier = std::ranges::find(edits_, &what, &setting_edit::what);
    if (earlier != edits_.end() && (!is_relative || !earlier->values))
      return refusal{error::bad_request, "the request sets it twice"};
    result<config::value_list> values = values_for(what, given);
    if (is_relative)
      values = edited(what,
                      earlier != edits_.end() ? *earlier->values
                                              : what.value.print(node_.given->settings),
                      given.how, *values);
    if (values)
      values = checked_values(what, *values);
    if (!values)
      return refusal{error::bad_value, values.error().text};
    if (given.how == edit::remove && values->empty() && what.name == "allow-peer")
      return refusal{error::bad_value, "without its last value it would allow every address"};
    auto& kept = earlier != edits_.end() ? *earlier : edits_.emplace_back();
    kept = {&what, given.how == edit::unset ? std::nullopt : std::optional{*values}, position};
    return std::nullopt;
  }

  config::layer sets_without(const setting_edit* left_out) const {
    auto sets = node_.given->sets;
    for (const auto& each : edits_) {
      if (&each == left_out)
        continue;
      std::erase_if(sets, [&](const config::assignment& old) { return old.what == each.what; });
      if (!each.values)
        continue;
      const auto origin = fmt::format("{}, as set at run time", each.what->name);
      if (each.values->empty())
        sets.push_back({each.what, std::nullopt, origin});
      for (const auto& value : *each.values)
        sets.push_back({each.what, value, origin});
    }
    return sets;
  }

  /// Of settings that contradict each other: the last without which the rest would do.
  std::size_t culprit() const {
    for (const auto& each : std::views::reverse(edits_))
      if (node_.try_sets(sets_without(&each)))
        return each.item;
    return edits_.back().item;
  }

  verdict take_rail(const std::string& name, mode_order order) {
    const auto address = ip_address::parse(name);
    const auto* own = address ? find_rail(node_.rails, *address) : nullptr;
    if (own == nullptr)
      return refusal{error::unknown_attribute, fmt::format("there is no '{}' in rails", name)};
    order.rail = own->address;
    if (!rail_modes_.emplace(order.rail, order.mode).second)
      return refusal{error::bad_request, "the request sets it twice"};
    const auto change = change_of_mode(own->mode, order.mode);
    if (change == mode_change::refused)
      return refusal{error::not_allowed, why_mode_is_refused(order.rail, own->mode, order.mode)};
    if (change == mode_change::allowed)
      plan_.orders.push_back(order);
    return std::nullopt;
  }

  verdict take_link(const std::string& name, mode_order order) {
    for (const auto& peer : node_.peers) {
      for (const auto& link : peer.links) {
        if (std::to_string(link.id) != name)
          continue;
        order.link = link.id;
        if (std::ranges::count(plan_.orders, link.id, &mode_order::link) != 0)
          return refusal{error::bad_request, "the request sets it twice"};
        plan_.orders.push_back(order);
        links_.emplace_back(order, &link);
        return std::nullopt;
      }
    }
    return refusal{error::unknown_attribute, fmt::format("there is no '{}' in links", name)};
  }

  link_mode mode_afterwards(const ip_address& address) const {
    const auto found = rail_modes_.find(address);
    return found != rail_modes_.end() ? found->second : mode_of_address(node_.modes, address);
  }

  verdict check_link(const mode_order& order, const link_status& link) const {
    if (link.is_kernel && order.mode == link_mode::drained)
      return refusal{error::not_allowed, "a link to a kernel cannot be drained", order.item};
    for (const auto& end : {link.path.ends.local, link.path.ends.remote})
      if (const auto mode = mode_afterwards(end); mode > order.mode)
        return refusal{error::not_allowed,
                       fmt::format("its rail {} is {}", to_string(end), to_string(mode)),
                       order.item};
    return std::nullopt;
  }

  /// The reply needs a link, and so does whoever would undo the Set.
  verdict check_way_back() const {
    if (!node_.came_from)
      return std::nullopt;
    std::optional<std::size_t> cutting;
    for (const auto& peer : node_.peers) {
      if (std::ranges::count(peer.addresses, *node_.came_from) == 0)
        continue;
      for (const auto& link : peer.links) {
        const auto closing = std::ranges::find_if(plan_.orders, [&link](const mode_order& each) {
          return each.mode == link_mode::disabled &&
                 (each.link != 0 ? each.link == link.id : each.rail == link.path.ends.local);
        });
        if (closing != plan_.orders.end())
          cutting = std::max(cutting.value_or(0), closing->item);
        else if (link.is_up && link.state != "confirming")
          return std::nullopt;
      }
    }
    if (!cutting)
      return std::nullopt;
    return refusal{error::would_cut_off,
                   fmt::format("it would close the last link to {}, by which the request came",
                               to_string(*node_.came_from)),
                   cutting};
  }

  const authority& caller_;
  const node_facts& node_;
  change_plan plan_;
  std::vector<setting_edit> edits_;
  std::map<ip_address, link_mode> rail_modes_;
  std::vector<std::pair<mode_order, const link_status*>> links_;
};

} // namespace

bool is_set_remotely(const config::setting& what) {
  // Nothing that names a file, or says whom the node trusts or dials. A new setting is left out
  // until somebody has thought about it.
  constexpr auto names = std::to_array<std::string_view>(
      {"description", "connect-timeout", "probe-timeout", "peer-timeout", "probe-interval",
       "user-sockets", "user-memory", "user-destinations", "user-clients", "partition", "class",
       "class-buffer", "class-priority-share", "log-level"});
  return std::ranges::count(names, what.name) != 0;
}

or_refusal<change_plan> plan_changes(const request& asked, std::span<const attribute> named,
                                     const authority& caller, const node_facts& node) {
  planner plan{caller, node};
  for (const auto& each : named) {
    if (auto wrong = plan.take(each, asked.items.at(each.item))) {
      wrong->item = each.item;
      return std::move(*wrong);
    }
  }
  return plan.finish();
}

} // namespace rdsd::management
