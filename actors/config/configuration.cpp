#include "actors/config/configuration.hpp"

#include "actors/config/file.hpp"
#include "transport/security/keyring.hpp"

#include <algorithm>
#include <array>

namespace rdsd::config {

result<configuration> load(std::string file, layer flags) {
  auto from_file = file.empty() ? layer{} : read_file(file);
  if (!from_file)
    return from_file.error();
  auto shadowed = overridden(*from_file, flags);
  const std::array layers{std::move(*from_file), flags};
  auto settings = resolve(layers);
  if (!settings)
    return settings.error();
  return configuration{std::move(file), std::move(flags), std::move(*settings),
                       std::move(shadowed)};
}

result<> read_keys(node_settings& settings) {
  settings.keys = nullptr;
  if (settings.key_file.empty())
    return {};
  const auto keys = read_key_file(settings.key_file);
  auto ring = keys ? keyring::of(*keys) : keys.error();
  if (!ring)
    return ring.error();
  settings.keys = std::move(*ring);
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
  if (!std::ranges::equal(ids_of(running.keys), ids_of(wanted.keys)))
    changed.emplace_back("keys");
  return changed;
}

std::string listed(const name_list& names) {
  std::string text;
  for (const auto name : names)
    text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

} // namespace rdsd::config
