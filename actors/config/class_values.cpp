#include "actors/config/class_values.hpp"

#include "actors/config/values.hpp"
#include "api/base/class_name.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

namespace rdsd::config {
namespace {

constexpr std::size_t max_class_users = 256;
constexpr std::size_t max_class_user_name_bytes = 255;

/// A kind of amount, with its units from the largest down.
struct scale {
  std::array<std::pair<std::string_view, std::uint64_t>, 3> units;
  std::uint64_t most = 0;

  std::string print(std::uint64_t amount) const {
    const auto* unit = &units.back();
    for (const auto& each : units)
      if (amount != 0 && amount % each.second == 0 && each.second > unit->second)
        unit = &each;
    return fmt::format("{}{}", amount / unit->second, unit->first);
  }

  result<std::uint64_t> parse(std::string_view text, std::uint64_t least) const {
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    const auto unit = lower_case({end, text.data() + text.size()});
    for (const auto& [name, size] : units)
      if (error == std::errc{} && (unit == lower_case(name) || (unit.empty() && count == 0)) &&
          count <= most / size && count * size >= least)
        return count * size;
    return failure{EINVAL, fmt::format("'{}' is not a whole number of {}, {} or {}, from {} to {}",
                                       text, units[2].first, units[1].first, units[0].first,
                                       print(least), print(most))};
  }
};

constexpr scale size_scale{{{{"GiB", 1U << 30}, {"MiB", 1U << 20}, {"KiB", 1U << 10}}}, 1U << 30};
constexpr scale rate_scale{{{{"gbit", 1'000'000'000}, {"mbit", 1'000'000}, {"kbit", 1000}}},
                           1'000'000'000'000};
constexpr std::uint64_t least_rate = 8000;

/// Empty at the end.
std::string_view take_class_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const auto word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

bool is_class_user_name(std::string_view text) {
  return text.size() <= max_class_user_name_bytes && std::ranges::all_of(text, [](char each) {
           return each > ' ' && each <= '~' && each != ',';
         });
}

/// Names are looked up later, and not on a loop: see accounts.hpp.
result<> grant_class(std::string_view text, class_rule& rule) {
  if (text == "*") {
    rule.is_for_everybody = true;
  } else if (text.find_first_not_of("0123456789") == std::string_view::npos) {
    const auto user = parse_number(text, 0, UINT32_MAX - 1);
    if (!user)
      return user.error();
    rule.users.push_back(*user);
  } else if (is_class_user_name(text)) {
    rule.user_names.emplace_back(text);
  } else {
    return failure{EINVAL, fmt::format("'{}' is not a user's name or number", text)};
  }
  if (rule.grants() > max_class_users)
    return failure{EINVAL, fmt::format("there are more than {}", max_class_users)};
  return {};
}

template <class Field, class Parsed>
result<> store_parsed(Field& field, const result<Parsed>& parsed) {
  if (!parsed)
    return parsed.error();
  field = static_cast<Field>(*parsed);
  return {};
}

result<> set_class_field(const std::string& key, std::string_view value, class_rule& rule) {
  if (key == "tos")
    return store_parsed(rule.tos, parse_number(value, 0, UINT8_MAX));
  if (key == "weight")
    return store_parsed(rule.weight, parse_number(value, 1, class_rule::max_weight));
  if (key == "reserved")
    return store_parsed(rule.reserved_bytes,
                        size_scale.parse(value, class_rule::least_reserved_bytes));
  if (key == "rate")
    return store_parsed(rule.bits_per_second, rate_scale.parse(value, least_rate));
  if (key == "dscp")
    return store_parsed(rule.dscp, parse_number(value, 0, max_dscp));
  if (key == "user")
    return grant_class(value, rule);
  return failure{EINVAL, "a class has only priority, tos=, weight=, reserved=, rate=, dscp= and "
                         "user="};
}

result<> read_class_fields(std::string_view text, class_rule& rule) {
  std::set<std::string> seen;
  for (auto word = take_class_word(text); !word.empty(); word = take_class_word(text)) {
    const auto equals = word.find('=');
    const auto key = lower_case(word.substr(0, equals));
    const auto value = equals == std::string_view::npos ? "" : word.substr(equals + 1);
    if (!seen.insert(key).second && key != "user")
      return failure{EINVAL, key + " is given twice"};
    if (key == "priority" && equals != std::string_view::npos)
      return failure{EINVAL, "priority takes no value"};
    if (key == "priority")
      rule.is_priority = true;
    else if (const auto set = set_class_field(key, value, rule); !set)
      return failure{EINVAL, fmt::format("{}: {}", key, set.error().text)};
  }
  return {};
}

/// Why the table cannot take the class, or empty.
std::string objection_to(const class_rule& rule, const class_table& table) {
  if (rule.name == table.unlisted_default.name) {
    if (rule.tos != 0 || rule.is_priority || rule.grants() != 0)
      return "it is everybody's, so it takes no tos, priority or user";
  } else if (rule.tos == 0) {
    return "it needs a tos from 1 to 255, which is its number on every node";
  }
  std::set<std::uint8_t> marks{0, rule.dscp};
  std::size_t others = rule.tos != 0 ? 1 : 0;
  for (const auto& each : table.rules) {
    if (each.name == rule.name)
      return "it is given twice";
    if (each.tos == rule.tos)
      return fmt::format("{} has tos {} already", each.name, each.tos);
    marks.insert(each.dscp);
    others += each.tos != 0 ? 1 : 0;
  }
  if (others > max_classes)
    return fmt::format("there are more than {} classes besides the default", max_classes);
  if (marks.size() - 1 > max_marks)
    return fmt::format("the classes have more than {} different DSCP marks", max_marks);
  return {};
}

result<> add_class(std::string_view text, node_settings& into) {
  const auto name = take_class_word(text);
  if (!is_class_name(name))
    return failure{EINVAL, fmt::format("'{}' is no class: {}", name, class_name_rule)};
  class_rule rule{lower_case(name)};
  const auto read = read_class_fields(text, rule);
  if (const auto why = read ? objection_to(rule, into.classes) : read.error().text; !why.empty())
    return failure{EINVAL, fmt::format("{}: {}", rule.name, why)};
  into.classes.rules.push_back(std::move(rule));
  return {};
}

std::string print_class(const class_rule& rule) {
  const class_rule usual;
  auto text = rule.name;
  if (rule.tos != 0)
    text += fmt::format(" tos={}", rule.tos);
  if (rule.is_priority)
    text += " priority";
  if (rule.weight != usual.weight)
    text += fmt::format(" weight={}", rule.weight);
  if (rule.reserved_bytes != usual.reserved_bytes)
    text += " reserved=" + size_scale.print(rule.reserved_bytes);
  if (rule.bits_per_second != 0)
    text += " rate=" + rate_scale.print(rule.bits_per_second);
  if (rule.dscp != 0)
    text += fmt::format(" dscp={}", rule.dscp);
  if (rule.is_for_everybody)
    text += " user=*";
  for (const auto user : rule.users)
    text += fmt::format(" user={}", user);
  for (const auto& user : rule.user_names)
    text += fmt::format(" user={}", user);
  return text;
}

} // namespace

codec class_list() {
  return {shape::list, add_class, [](const node_settings& from) {
            value_list lines;
            for (const auto& each : from.classes.rules)
              lines.push_back(print_class(each));
            return lines;
          }};
}

codec class_buffer() {
  return {shape::single,
          [](std::string_view text, node_settings& into) {
            return store_parsed(into.classes.shared_bytes, size_scale.parse(text, 0));
          },
          [](const node_settings& from) {
            return value_list{size_scale.print(from.classes.shared_bytes)};
          }};
}

codec class_priority_share() {
  return {shape::single,
          [](std::string_view text, node_settings& into) {
            return store_parsed(into.classes.priority_share, parse_number(text, 1, 100));
          },
          [](const node_settings& from) {
            return value_list{std::to_string(from.classes.priority_share)};
          }};
}

} // namespace rdsd::config
