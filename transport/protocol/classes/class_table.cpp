#include "transport/protocol/classes/class_table.hpp"

#include <algorithm>

namespace rdsd {

bool class_rule::admits(std::uint32_t user, bool is_operator) const {
  return is_operator || !is_restricted() || std::ranges::count(users, user) != 0 ||
         std::ranges::count(named_users, user) != 0;
}

const class_rule& class_table::of(std::uint8_t tos) const {
  const class_rule* found = &unlisted_default;
  for (const auto& each : rules) {
    if (each.tos == tos)
      return each;
    if (each.tos == 0)
      found = &each;
  }
  return *found;
}

const class_rule* class_table::named(std::string_view name) const {
  const auto has_name = [name](const class_rule& rule) {
    return std::ranges::equal(name, rule.name, [](char given, char own) {
      return given == own || (given >= 'A' && given <= 'Z' && given - 'A' + 'a' == own);
    });
  };
  if (const auto found = std::ranges::find_if(rules, has_name); found != rules.end())
    return &*found;
  return has_name(unlisted_default) ? &unlisted_default : nullptr;
}

std::vector<class_rule> class_table::all() const {
  auto list = rules;
  if (!is_empty() && &of(0) == &unlisted_default)
    list.push_back(unlisted_default);
  std::ranges::sort(list, {}, &class_rule::tos);
  return list;
}

std::vector<class_rule*> class_table::unresolved() {
  std::vector<class_rule*> list;
  for (auto& each : rules)
    if (each.named_users.size() != each.user_names.size())
      list.push_back(&each);
  return list;
}

void class_table::keep_accounts_of(const class_table& running) {
  for (auto* each : unresolved())
    if (const auto& known = running.of(each->tos); known.user_names == each->user_names)
      each->named_users = known.named_users;
}

std::vector<class_mark> class_table::marks() const {
  std::vector<class_mark> list;
  for (const auto& each : rules)
    if (each.dscp != 0)
      list.push_back({each.tos, each.dscp});
  return list;
}

} // namespace rdsd
