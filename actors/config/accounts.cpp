#include "actors/config/accounts.hpp"

#include "actors/config/ini.hpp"
#include "api/base/signals_blocked.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace rdsd::config {
namespace {

/// A group's entry lists its members.
constexpr std::size_t max_account_entry_bytes = 16U << 20;

template <class Entry, class Find>
result<std::uint32_t> find_account(std::string_view setting, std::string_view kind,
                                   const std::string& name, Find find, std::uint32_t Entry::* id) {
  Entry entry{};
  Entry* found = nullptr;
  int error = ERANGE;
  for (std::vector<char> room(4096); error == ERANGE && room.size() <= max_account_entry_bytes;
       room.resize(error == ERANGE ? 4 * room.size() : 0))
    error = find(name.c_str(), &entry, room.data(), room.size(), &found);
  if (found != nullptr)
    return entry.*id;
  if (error != 0 && error != ENOENT)
    return failure{
        EIO, system_failure(
                 fmt::format("{}: cannot look up the {} '{}'", setting, kind, legible(name)), error)
                 .text};
  return failure{EINVAL, fmt::format("{}: there is no {} '{}'", setting, kind, legible(name))};
}

result<std::uint32_t> find_holder(const partition_grant& grant) {
  return grant.to == partition_grant::holder::user
             ? find_account("partition", "user", grant.name, getpwnam_r, &passwd::pw_uid)
             : find_account("partition", "group", grant.name, getgrnam_r, &group::gr_gid);
}

template <class Future>
bool is_ready_within(const Future& future, std::chrono::milliseconds limit) {
  return future.wait_for(limit) == std::future_status::ready;
}

} // namespace

result<> look_up_accounts(partition_table& table) {
  for (auto* grant : table.unresolved()) {
    const auto id = find_holder(*grant);
    if (!id)
      return id.error();
    grant->id = *id;
  }
  return {};
}

result<std::vector<failure>> look_up_remaining_accounts(partition_table& table) {
  std::vector<failure> missing;
  for (auto* grant : table.unresolved()) {
    if (const auto id = find_holder(*grant)) {
      grant->id = *id;
    } else if (id.error().code == EINVAL && !table.restricts(*grant)) {
      grant->is_void = true;
      missing.push_back(id.error());
    } else {
      return id.error();
    }
  }
  return missing;
}

result<> look_up_class_users(class_table& table) {
  const auto missing = look_up_remaining_class_users(table);
  if (!missing)
    return missing.error();
  return missing->empty() ? result<>{} : missing->front();
}

result<std::vector<failure>> look_up_remaining_class_users(class_table& table) {
  std::vector<failure> missing;
  for (auto* rule : table.unresolved()) {
    for (const auto& name : rule->user_names) {
      const auto id = find_account("class", "user", name, getpwnam_r, &passwd::pw_uid);
      if (!id && id.error().code != EINVAL)
        return id.error();
      if (!id)
        missing.push_back(id.error());
      // The daemon's own user may use every class anyway.
      rule->named_users.push_back(id ? *id : geteuid());
    }
  }
  return missing;
}

template <class Table>
result<> basic_account_finder<Table>::resolve(Table& table) {
  if (table.unresolved().empty())
    return {};
  searches_.remove_if([](const search& each) {
    return is_ready_within(each.found, {}) &&
           std::chrono::steady_clock::now() - each.found.get().at > keeps_for;
  });
  auto current = std::ranges::find(searches_, table, &search::wanted);
  const bool is_new = current == searches_.end();
  if (is_new) {
    if (auto begun = begin(table); !begun)
      return begun;
    current = searches_.begin();
  }
  if (!is_ready_within(current->found, is_new ? patience : std::chrono::milliseconds{}))
    return failure{EINPROGRESS, "the names of users and groups are still being looked up"};
  auto found = current->found.get().table;
  searches_.erase(current);
  if (!found)
    return found.error();
  table = std::move(*found);
  return {};
}

template <class Table>
result<> basic_account_finder<Table>::begin(const Table& table) {
  if (searches_.size() == max_searches)
    searches_.remove_if([](const search& each) { return is_ready_within(each.found, {}); });
  if (searches_.size() == max_searches)
    return failure{EIO, "the name service has not answered earlier questions"};
  std::packaged_task<finding()> task{[ask = ask_, copy = table]() mutable {
    const auto done = ask(copy);
    return finding{done ? result<Table>{std::move(copy)} : done.error(),
                   std::chrono::steady_clock::now()};
  }};
  auto found = task.get_future().share();
  try {
    // Nothing can interrupt it, so nobody waits for its end. It refers to nothing of the node.
    const signals_blocked inherited;
    std::thread{std::move(task)}.detach();
  } catch (const std::system_error& error) {
    return failure{EIO, std::string{"cannot look names up: "} + error.what()};
  }
  searches_.push_front({table, std::move(found)});
  return {};
}

template result<> account_finder::resolve(partition_table&);
template result<> basic_account_finder<class_table>::resolve(class_table&);

} // namespace rdsd::config
