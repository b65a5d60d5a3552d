#include "actors/config/configuration.hpp"

#include "actors/config/file.hpp"
#include "transport/security/keyring.hpp"
#include "transport/security/management_seal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace rdsd::config {
namespace {

/// `into` is left null if there is no file.
template <class Keys>
result<> read_keys_into(std::shared_ptr<const Keys>& into, const std::string& file) {
  into = nullptr;
  if (file.empty())
    return {};
  const auto keys = read_key_file(file);
  auto ring = keys ? Keys::of(*keys) : keys.error();
  if (!ring)
    return ring.error();
  into = std::move(*ring);
  return {};
}

std::vector<cluster_key> management_secrets(const node_settings& settings) {
  return settings.management_keys ? settings.management_keys->secrets()
                                  : std::vector<cluster_key>{};
}

} // namespace

result<configuration> load(std::string file, layer flags, layer sets) {
  auto from_file = file.empty() ? layer{} : read_file(file);
  if (!from_file)
    return from_file.error();
  auto shadowed = overridden(*from_file, flags);
  return with_sets(
      {std::move(file), std::move(flags), {}, std::move(shadowed), std::move(*from_file)},
      std::move(sets));
}

result<configuration> with_sets(configuration given, layer sets) {
  auto settings = resolve(std::array{given.from_file, given.flags, sets});
  if (!settings)
    return settings.error();
  given.settings = std::move(*settings);
  given.sets = std::move(sets);
  return given;
}

result<> read_keys(node_settings& settings, const node_settings* running) {
  if (running != nullptr && running->key_file == settings.key_file)
    settings.keys = running->keys;
  else if (auto read = read_keys_into(settings.keys, settings.key_file); !read)
    return read;
  if (running == nullptr || running->management_key_file != settings.management_key_file)
    return read_keys_into(settings.management_keys, settings.management_key_file);
  settings.management_keys = running->management_keys;
  return {};
}

result<name_list> live_changes(const node_settings& running, const node_settings& wanted) {
  name_list changed;
  name_list fixed;
  for (const auto& each : all_settings())
    if (each.value.print(running) != each.value.print(wanted))
      (each.when == changes::live ? changed : fixed).push_back(each.name);
  if (!fixed.empty())
    return failure{EINVAL, "it takes a restart to change " + listed(fixed)};
  if (running.partitions != wanted.partitions && std::ranges::count(changed, "partition") == 0)
    changed.emplace_back("partition"); // A name stands for another user or group.
  if (running.classes.rules != wanted.classes.rules && std::ranges::count(changed, "class") == 0)
    changed.emplace_back("class");
  if (!std::ranges::equal(ids_of(running.keys), ids_of(wanted.keys)))
    changed.emplace_back("keys");
  if (management_secrets(running) != management_secrets(wanted))
    changed.emplace_back("management keys");
  return changed;
}

std::string listed(const name_list& names) {
  return fmt::to_string(fmt::join(names, ", "));
}

} // namespace rdsd::config
