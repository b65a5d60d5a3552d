#include "transport/security/partition_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>

namespace rdsd {
namespace {

using grant_holder = partition_grant::holder;

/// So that a line stays within what a file's value may have.
constexpr std::size_t grants_per_declaration = 16;
constexpr std::size_t max_listed_partitions = 6;

std::string_view take_word(std::string_view& text) {
  constexpr std::string_view blanks = " \t";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const auto word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

result<partition_rule> parse_heading(std::string_view word) {
  const auto colon = word.find(':');
  auto name = parse_partition_name(word.substr(0, colon));
  if (!name)
    return name.error();
  const bool is_default = *name == default_partition_name;
  if (*name == any_partition_name)
    return failure{EINVAL, "the name 'any' is reserved"};
  if (colon == std::string_view::npos && !is_default)
    return failure{EINVAL, fmt::format("it needs its number, as in {}:7", *name)};
  const auto number = colon == std::string_view::npos
                          ? result<std::uint16_t>{default_partition}
                          : parse_partition_number(word.substr(colon + 1));
  if (!number)
    return number.error();
  if (is_default != (*number == default_partition))
    return failure{EINVAL, "the default partition, and no other, has the number 0"};
  return partition_rule{std::move(*name), *number, {}};
}

result<partition_grant> parse_grant(std::string_view word) {
  partition_grant grant;
  if (const auto sign = word.find('='); sign != std::string_view::npos) {
    const auto level = parse_member_level(word.substr(sign + 1));
    if (!level)
      return level.error();
    grant.level = *level;
    word = word.substr(0, sign);
  }
  if (word == "*")
    return grant;
  grant.to = word.starts_with('@') ? grant_holder::group : grant_holder::user;
  word.remove_prefix(grant.to == grant_holder::group ? 1 : 0);
  const auto is_odd = [](unsigned char each) {
    return each <= ' ' || each == 0x7f || each == ',' || each == ':' || each == '*';
  };
  if (word.empty() || word.size() > partition_table::max_holder_bytes ||
      std::ranges::any_of(word, is_odd))
    return failure{EINVAL, "a member is USER, @GROUP or *, perhaps with =limited or =none; spaces "
                           "come between them"};
  grant.name = word;
  if (word.find_first_not_of("0123456789") != std::string_view::npos)
    return grant;
  std::uint32_t id = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), id).ec != std::errc{} ||
      id == UINT32_MAX)
    return failure{EINVAL, "no user or group has such a number"};
  grant.id = id;
  return grant;
}

bool applies(const partition_grant& grant, const credentials& who) {
  if (grant.to == grant_holder::everybody)
    return true;
  if (grant.to == grant_holder::user)
    return grant.id == who.user;
  return grant.id && std::ranges::binary_search(who.groups, *grant.id);
}

std::string list_of(const std::vector<const partition_rule*>& granted) {
  std::string text;
  for (std::size_t i = 0; i < std::min(granted.size(), max_listed_partitions); ++i)
    text.append(i == 0 ? "" : ", ").append(granted[i]->name);
  return granted.size() > max_listed_partitions ? text + " and more" : text;
}

} // namespace

std::string to_string(const partition_grant& grant) {
  auto text = grant.to == grant_holder::everybody ? "*" : grant.name;
  if (grant.to == grant_holder::group)
    text.insert(text.begin(), '@');
  return grant.level == member_level::full ? text
                                           : fmt::format("{}={}", text, to_string(grant.level));
}

member_level partition_rule::level_of(const credentials& who) const {
  const partition_grant* deciding = nullptr;
  const auto weight = [](const partition_grant& each) {
    return std::tuple{-static_cast<int>(each.to), each.level == member_level::none, each.level};
  };
  for (const auto& each : grants)
    if (applies(each, who) && (deciding == nullptr || weight(each) > weight(*deciding)))
      deciding = &each;
  return deciding == nullptr ? member_level::none : deciding->level;
}

result<> partition_table::declare(std::string_view text) {
  const auto blame = [](std::string_view word, const failure& why) {
    return failure{EINVAL, fmt::format("'{}': {}", word, why.text)};
  };
  const auto heading = take_word(text);
  auto added = parse_heading(heading);
  if (!added)
    return blame(heading, added.error());
  const auto* known = find(added->number);
  if (known != nullptr && (added->number != default_partition || declares_default_))
    added->grants = known->grants;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
    auto grant = parse_grant(word);
    if (!grant)
      return blame(word, grant.error());
    const auto same = std::ranges::find_if(added->grants, [&grant](const partition_grant& each) {
      return each.to == grant->to && each.name == grant->name;
    });
    if (same != added->grants.end() && same->level != grant->level)
      return blame(word, {EINVAL, fmt::format("the partition has '{}' already", to_string(*same))});
    if (same == added->grants.end())
      added->grants.push_back(std::move(*grant));
    if (added->grants.size() > max_grants)
      break;
  }
  if (const auto fits = check_room(*added); !fits)
    return blame(heading, fits.error());
  declares_default_ = declares_default_ || added->number == default_partition;
  const auto place = std::ranges::lower_bound(rules_, added->number, {}, &partition_rule::number);
  if (known != nullptr)
    *place = std::move(*added);
  else
    rules_.insert(place, std::move(*added));
  return {};
}

result<> partition_table::check_room(const partition_rule& added) const {
  std::size_t grants = added.grants.size();
  std::size_t others = 0;
  for (const auto& each : rules_) {
    if ((each.name == added.name) != (each.number == added.number))
      return failure{EINVAL, fmt::format("it clashes with {}:{}", each.name, each.number)};
    if (each.number == added.number)
      continue;
    ++others;
    grants += each.number != default_partition || declares_default_ ? each.grants.size() : 0;
  }
  if (others > max_partitions)
    return failure{EINVAL, fmt::format("a node has at most {} partitions", max_partitions)};
  if (grants > max_grants)
    return failure{EINVAL, fmt::format("all partitions have at most {} members", max_grants)};
  return {};
}

result<> partition_table::check() const {
  const auto& grants = rules_.front().grants;
  const auto is_exception = [](const partition_grant& each) {
    return each.to != grant_holder::everybody && each.level == member_level::none;
  };
  if (!grants.empty() && std::ranges::all_of(grants, is_exception))
    return failure{EINVAL, "that leaves nobody in the default partition; add * to keep the others "
                           "in, or *=none if it is meant"};
  return {};
}

std::vector<std::string> partition_table::declarations() const {
  std::vector<std::string> lines;
  for (const auto& [name, number, grants] : rules_) {
    if (number == default_partition && !declares_default_)
      continue;
    const auto heading = number == default_partition ? name : fmt::format("{}:{}", name, number);
    lines.push_back(heading);
    for (std::size_t i = 0; i < grants.size(); ++i) {
      if (i != 0 && i % grants_per_declaration == 0)
        lines.push_back(heading);
      lines.back().append(" ").append(to_string(grants[i]));
    }
  }
  return lines;
}

const partition_rule* partition_table::find(std::uint16_t number) const {
  const auto found = std::ranges::lower_bound(rules_, number, {}, &partition_rule::number);
  return found != rules_.end() && found->number == number ? &*found : nullptr;
}

std::vector<std::uint32_t> partition_table::groups() const {
  std::vector<std::uint32_t> named;
  for (const auto& rule : rules_)
    for (const auto& each : rule.grants)
      if (each.to == grant_holder::group && each.id)
        named.push_back(*each.id);
  std::ranges::sort(named);
  return named;
}

std::vector<partition_grant*> partition_table::unresolved() {
  std::vector<partition_grant*> found;
  for (auto& rule : rules_)
    for (auto& each : rule.grants)
      if (each.to != grant_holder::everybody && !each.id && !each.is_void)
        found.push_back(&each);
  return found;
}

bool partition_table::restricts(const partition_grant& grant) const {
  const auto is_it = [&grant](const partition_grant& each) { return &each == &grant; };
  const bool overrules_groups =
      grant.to == grant_holder::group && grant.level == member_level::none;
  const auto is_held_down = [&](const partition_grant& each) {
    return each.level > grant.level &&
           (each.to > grant.to || (each.to == grant.to && overrules_groups));
  };
  return std::ranges::any_of(rules_, [&](const partition_rule& rule) {
    return std::ranges::any_of(rule.grants, is_it) &&
           std::ranges::any_of(rule.grants, is_held_down);
  });
}

result<partition_seat> partition_table::admit(const partition_choice& choice,
                                              const credentials& who) const {
  const bool is_limited = choice.level == member_level::limited;
  const auto least = choice.level.value_or(member_level::limited);
  std::vector<const partition_rule*> granted;
  for (const auto& each : rules_)
    if (each.level_of(who) >= least)
      granted.push_back(&each);
  if (choice.name == any_partition_name)
    return partition_seat{granted.empty() ? no_membership.partition() : granted.front()->number,
                          is_limited};
  if (choice.name.empty() && !choice.number) {
    if (granted.empty())
      return failure{EACCES, fmt::format("user {} is granted no partition", who.user)};
    if (granted.size() > 1 && granted.front()->number != default_partition)
      return failure{EACCES,
                     fmt::format("user {} must choose one of its partitions, as with {}: {}",
                                 who.user, partition_variable, list_of(granted))};
    return partition_seat{granted.front()->number, is_limited};
  }
  for (const auto* each : granted)
    if (each->name == choice.name || each->number == choice.number)
      return partition_seat{each->number, is_limited};
  return failure{EACCES,
                 fmt::format("user {} is not granted {}the partition {}; it has {}", who.user,
                             least == member_level::full ? "full membership of " : "",
                             choice.number ? std::to_string(*choice.number) : choice.name,
                             granted.empty() ? "none" : list_of(granted))};
}

member_level partition_table::level_of(partition_seat seat, const credentials& who) const {
  const auto* rule = find(seat.partition);
  return rule == nullptr ? member_level::none
                         : std::min(rule->level_of(who),
                                    seat.is_limited ? member_level::limited : member_level::full);
}

} // namespace rdsd
