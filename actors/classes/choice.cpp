#include "actors/classes/choice.hpp"

#include "api/base/class_name.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>

namespace rdsd {
namespace {

bool may_use(const class_rule& rule, std::uint32_t user) {
  return !rule.is_restricted() || rule.admits(user, user == 0 || user == geteuid());
}

} // namespace

const class_rule& class_for_user(const class_table& table, std::uint8_t chosen,
                                 std::uint32_t user) {
  const auto& rule = table.of(chosen);
  return may_use(rule, user) ? rule : table.of(0);
}

class_verdict class_for_flow(const class_table& table, std::uint8_t chosen, std::uint8_t tos,
                             bool has_rdma, std::uint32_t user) {
  const auto number =
      table.of(chosen).tos != 0 || (has_rdma && chosen == tos) ? chosen : std::uint8_t{0};
  return may_use(table.of(number), user) ? class_verdict{number} : class_verdict{0, number};
}

result<std::uint8_t> find_class(const class_table& table, std::string_view name,
                                std::uint32_t user) {
  if (!is_class_name(name))
    return failure{EINVAL, fmt::format("cannot choose a class: {}", class_name_rule)};
  const auto* rule = table.named(name);
  if (rule == nullptr) {
    const auto all = table.all();
    const auto names =
        fmt::to_string(fmt::join(std::views::transform(all, &class_rule::name), ", "));
    return failure{ENOENT, fmt::format("cannot choose the class {}: the node has {}", name,
                                       names.empty() ? "no classes" : "only " + names)};
  }
  if (!may_use(*rule, user))
    return failure{EACCES, fmt::format("cannot choose the class {}: it is not granted to user {}",
                                       rule->name, user)};
  return rule->tos;
}

} // namespace rdsd
