#include "actors/config/layers.hpp"

#include "actors/config/ini.hpp"
#include "transport/security/key_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rdsd::config {
namespace {

/// For each setting that has been given a value, by name: where.
using origins = std::map<std::string_view, std::string_view>;

failure blame(std::string_view origin, std::string_view cause) {
  return {EINVAL, fmt::format("{}: {}", origin, legible(cause))};
}

bool names(const layer& given, const setting* what) {
  return std::ranges::find(given, what, &assignment::what) != given.end();
}

result<> settle_security(node_settings& settings, const origins& given) {
  const bool has_key = !settings.key_file.empty();
  for (const auto& [is_on, name] : {std::pair{settings.key_optional, "key-optional"},
                                    std::pair{settings.requires_encryption, "require-encryption"}})
    if (is_on && !has_key)
      return blame(given.at(name), "it needs --key-file");
  settings.admission.needs_key = has_key && !settings.key_optional;
  for (const auto& [is_on, flag] :
       {std::pair{settings.key_optional, "--key-optional"},
        std::pair{!settings.admission.kernel_peers.empty(), "--kernel-peer"},
        std::pair{settings.transport == transport_choice::rdma, "--transport rdma"}})
    if (is_on && settings.requires_encryption)
      return blame(given.at("require-encryption"),
                   fmt::format("{} would make links that are not encrypted", flag));
  return {};
}

/// The rules that involve more than one setting.
result<> settle(node_settings& settings, const origins& given) {
  if (!given.contains("peer-timeout"))
    settings.peer_timeout = std::max(settings.peer_timeout, 2 * settings.probe_timeout);
  else if (settings.peer_timeout < 2 * settings.probe_timeout)
    return blame(given.at("peer-timeout"), "it must be at least twice the probe timeout");
  if (settings.busy_poll && given.contains("poll-us"))
    return blame(given.at("poll-us"), "it cannot be combined with --busy-poll");
  if (const auto sound = settings.partitions.check(); !sound)
    return blame(given.at("partition"), sound.error().text);
  return settle_security(settings, given);
}

} // namespace

result<> assign(layer& into, const setting& what, std::string_view value, std::string origin,
                const std::filesystem::path& folder) {
  // It would be shown: as a path, or quoted as a wrong value.
  if (value.size() == 2 * cluster_key{}.size() && parse_keys(value))
    return blame(origin, "that looks like a key, which belongs in the file that key-file names");
  const bool is_path = what.value.form == shape::path && !value.empty();
  into.push_back(
      {&what, is_path ? (folder / value).string() : std::string{value}, std::move(origin)});
  return {};
}

result<node_settings> resolve(std::span<const layer> layers) {
  std::map<const setting*, const layer*> deciding;
  for (const auto& source : layers)
    for (const auto& each : source)
      deciding[each.what] = &source;
  node_settings settings;
  origins given;
  for (const auto& source : layers) {
    node_settings overruled;
    for (const auto& [what, value, origin] : source) {
      if (!value)
        continue;
      const bool counts = deciding.at(what) == &source;
      if (const auto parsed = what->value.parse(*value, counts ? settings : overruled); !parsed)
        return blame(origin, parsed.error().text);
      if (counts)
        given.emplace(what->name, origin);
    }
  }
  if (const auto settled = settle(settings, given); !settled)
    return settled.error();
  return settings;
}

std::vector<std::string_view> names_in(const layer& given) {
  return overridden(given, given);
}

std::vector<std::string_view> overridden(const layer& lower, const layer& upper) {
  std::vector<std::string_view> both;
  for (const auto& each : all_settings())
    if (names(lower, &each) && names(upper, &each))
      both.push_back(each.name);
  return both;
}

} // namespace rdsd::config
