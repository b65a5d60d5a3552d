#include "actors/management/attributes.hpp"

#include "actors/classes/counters.hpp"
#include "actors/config/values.hpp"
#include "actors/partitions/standing.hpp"
#include "api/base/node_event.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace rdsd::management {
namespace {

constexpr std::size_t longest_name_to_correct = 32;

std::vector<section> make_sections() {
  using enum secrecy;
  const std::vector<std::string_view> traffic{"datagrams_sent",   "bytes_sent",
                                              "datagrams_resent", "datagrams_received",
                                              "bytes_received",   "resets"};
  auto of_peers = traffic;
  of_peers.insert(of_peers.end(), {"round_trips", "probe_round_trips"});
  std::vector<std::string_view> of_partitions(partition_counters.size());
  std::ranges::transform(partition_counters, of_partitions.begin(), &partition_counter_text::name);
  return {
      {"node", identity},
      {"rails", details, "address", true},
      {"peers", details, "addresses", true, of_peers},
      {"links", details, "id", true, traffic},
      {"limits", details},
      {"partitions", details, "name", true, of_partitions, "number"},
      {"classes",
       details,
       "name",
       true,
       {class_counter_names.begin(), class_counter_names.end()},
       "tos"},
      {"counters", details, {}, false, {"*"}},
      {"discards", details, {}, false, {"*"}},
      {"first_errors", details},
      {"congestion_log", details},
      {"events", details},
      {"configuration", operators},
      {"settings", operators},
  };
}

/// Names work in any letter case, and with `-` or `_`.
std::string plain_spelling(std::string_view name) {
  auto plain = config::lower_case(name);
  std::ranges::replace(plain, '-', '_');
  return plain;
}

const section* find_section(std::string_view name) {
  const auto all = all_sections();
  const auto found = std::ranges::find(all, plain_spelling(name), &section::name);
  return found == all.end() ? nullptr : &*found;
}

/// Unlike `config::find_setting`, it spends no time on a suggestion.
const config::setting* setting_named(std::string_view name) {
  auto plain = config::lower_case(name);
  std::ranges::replace(plain, '_', '-');
  const auto all = config::all_settings();
  const auto found = std::ranges::find(all, plain, &config::setting::name);
  return found == all.end() ? nullptr : &*found;
}

/// Where a setting is that is named alone. `settings` has them all as well.
std::string_view home_of(const config::setting& what) {
  if (what.name == "description")
    return "node";
  return what.name.starts_with("user-") ? "limits" : "settings";
}

std::string section_list() {
  return fmt::to_string(fmt::join(std::views::transform(all_sections(), &section::name), ", "));
}

or_refusal<attribute> parse_name(const std::string& name, std::size_t item) {
  attribute found{.name = name, .item = item};
  for (std::size_t from = 0; from <= name.size();) {
    const auto end = std::min(name.find('/', from), name.size());
    found.parts.push_back(name.substr(from, end - from));
    from = end + 1;
  }
  found.within = find_section(found.parts.front());
  if (found.within != nullptr)
    found.parts.erase(found.parts.begin());
  const bool is_setting = found.within == nullptr || found.within->name == "settings";
  if (found.parts.size() == 1 && !found.is_pattern()) {
    const auto* setting = setting_named(found.parts.front());
    if (setting != nullptr && (is_setting || found.within->name == home_of(*setting))) {
      found.setting = setting;
      found.parts.front() = setting->name;
      if (found.within == nullptr)
        found.within = find_section(home_of(*setting));
    } else if (is_setting && found.parts.front().size() <= longest_name_to_correct) {
      if (auto why = config::find_setting(found.parts.front()).error().text;
          found.within != nullptr || why.ends_with('?'))
        return refusal{error::unknown_attribute, std::move(why), item};
    }
  }
  if (found.within == nullptr)
    return refusal{error::unknown_attribute,
                   "there is no such attribute: a name is a setting's, or begins with one of " +
                       section_list(),
                   item};
  return found;
}

json setting_value(const config::setting& what, const node_settings& settings) {
  auto values = what.value.print(settings);
  if (what.value.form == config::shape::list)
    return values;
  if (values.empty())
    return {};
  if (what.value.form == config::shape::toggle)
    return values.front() == "true";
  const bool is_number =
      what.placeholder == "N" || what.placeholder == "MS" || what.placeholder == "MIB";
  const auto number = config::parse_number(values.front(), 0, UINT32_MAX);
  return is_number && number ? json(*number) : json(values.front());
}

bool matches(std::string_view part, std::string_view name) {
  return part.ends_with('*') ? name.starts_with(part.substr(0, part.size() - 1)) : name == part;
}

void select_rows(const section& within, const json& rows, const std::string& part,
                 std::vector<match>& into) {
  const auto address = ip_address::parse(part);
  const auto wanted = address ? to_string(*address) : config::lower_case(part);
  for (const auto& row : rows) {
    const auto names = names_of_row(within, row);
    const auto found = std::ranges::find_if(names, [&wanted](const std::string& each) {
      return matches(wanted, config::lower_case(each));
    });
    if (found != names.end())
      into.push_back({{*found}, &row});
  }
}

void select_fields(const match& parent, const std::string& part, std::vector<match>& into) {
  if (!parent.value->is_object())
    return;
  const auto wanted = plain_spelling(part);
  for (auto field = parent.value->begin(); field != parent.value->end(); ++field) {
    if (!matches(wanted, plain_spelling(field.key())))
      continue;
    into.push_back({parent.parts, &*field});
    into.back().parts.push_back(field.key());
  }
}

} // namespace

bool section::counts(std::string_view field) const {
  return std::ranges::any_of(counters, [field](auto each) { return matches(each, field); });
}

std::span<const section> all_sections() {
  // Never destroyed, since an embedded node may be asked while its program exits.
  static const auto* const table = new std::vector<section>{make_sections()};
  return *table;
}

bool attribute::is_pattern() const {
  return std::ranges::any_of(parts, [](const std::string& each) { return each.ends_with('*'); });
}

or_refusal<std::vector<attribute>> look_up(const request& asked, const authority& caller) {
  if (!caller.reads || (asked.what != method::get && !caller.is_trusted()))
    return refusal{error::denied, "only root and the daemon's own user may change the node"};
  std::vector<attribute> all;
  for (std::size_t item = 0; item < asked.items.size(); ++item) {
    const auto& name = asked.items[item].name;
    if (name == "*" && asked.what != method::set) {
      for (const auto& each : all_sections())
        if (each.shown <= *caller.reads &&
            (asked.what == method::get || !each.counters.empty() || each.is_record()))
          all.push_back({.within = &each, .name = std::string{each.name}, .item = item});
      continue;
    }
    auto parsed = parse_name(name, item);
    if (auto* wrong = std::get_if<refusal>(&parsed))
      return std::move(*wrong);
    if (all.emplace_back(std::get<attribute>(std::move(parsed))).within->shown > *caller.reads)
      return refusal{error::denied, "only root and the daemon's own user may read it", item};
  }
  return all;
}

json attribute_tree(json status, const node_settings& settings) {
  auto tree = json::object();
  for (const auto& each : all_sections()) {
    const auto found = status.find(each.name);
    const bool is_copied = found != status.end() && each.name != "node";
    tree[std::string{each.name}] = is_copied ? std::move(*found) : json::object();
  }
  for (auto& link : status["links_down"])
    tree["links"].push_back(std::move(link));
  for (const auto& each : config::all_settings())
    for (const auto within : {home_of(each), std::string_view{"settings"}})
      tree[std::string{within}][std::string{each.name}] = setting_value(each, settings);
  for (const auto& each : all_event_traits())
    if (each.is_error)
      tree["first_errors"].emplace(std::string{each.name}, nullptr);
  auto& node = tree["node"];
  node["version"] = status["version"];
  for (const char* field : {"id", "incarnation", "starts"})
    node[field] = status["node"][field];
  return tree;
}

std::vector<std::string> names_of_row(const section& within, const json& row) {
  std::vector<std::string> names;
  if (const auto key = row.find(within.key); key != row.end())
    for (const auto& each : *key) // A single value is iterated as a list of itself.
      names.push_back(each.is_string() ? each.get<std::string>() : each.dump());
  return names;
}

or_refusal<std::vector<match>> select(const json& tree, const attribute& wanted) {
  const auto& within = *wanted.within;
  std::vector<match> found{{{}, &tree.at(std::string{within.name})}};
  for (std::size_t depth = 0; depth < wanted.parts.size() && !found.empty(); ++depth) {
    const auto& part = wanted.parts[depth];
    const bool picks_rows = depth == 0 && !within.key.empty();
    std::vector<match> next;
    for (const auto& each : found)
      if (picks_rows)
        select_rows(within, *each.value, part, next);
      else
        select_fields(each, part, next);
    if (next.empty() && !(picks_rows && part.ends_with('*')))
      return refusal{error::unknown_attribute,
                     fmt::format("there is no '{}' in {}", part,
                                 full_name(within, std::span{wanted.parts}.first(depth))),
                     wanted.item};
    found = std::move(next);
  }
  return found;
}

std::string full_name(const section& within, std::span<const std::string> parts) {
  std::string name{within.name};
  for (const auto& each : parts)
    name.append("/").append(each);
  return name;
}

or_refusal<std::string> read_out(const json& tree, std::span<const attribute> wanted,
                                 std::size_t most_bytes) {
  reply_writer reply{most_bytes};
  for (const auto& each : wanted) {
    auto found = select(tree, each);
    if (auto* wrong = std::get_if<refusal>(&found))
      return std::move(*wrong);
    for (const auto& [parts, value] : std::get<0>(found))
      reply.add(each.is_pattern() ? full_name(*each.within, parts) : each.name, *value);
    if (reply.is_too_large())
      return refusal{error::too_large,
                     fmt::format("the reply would be larger than {} MiB", most_bytes >> 20),
                     each.item};
  }
  return reply.finish();
}

or_refusal<std::vector<std::string>>
records_to_clear(const json& tree, std::span<const attribute> wanted, reply_writer& reply) {
  std::vector<std::string> records;
  for (auto each : wanted) {
    if (!each.within->is_record())
      continue;
    const std::size_t depth = each.within->name == "first_errors" ? 1 : 0;
    if (each.parts.size() > depth)
      return refusal{error::read_only, "a record is cleared as a whole", each.item};
    each.parts.resize(depth, "*");
    auto found = select(tree, each);
    if (auto* wrong = std::get_if<refusal>(&found))
      return std::move(*wrong);
    for (const auto& [parts, value] : std::get<0>(found)) {
      if (auto kind = parts.empty() ? "" : parts.front(); std::ranges::count(records, kind) == 0) {
        reply.add(full_name(*each.within, parts), *value);
        records.push_back(std::move(kind));
      }
    }
  }
  return records;
}

} // namespace rdsd::management
