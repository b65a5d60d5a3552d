#pragma once

#include "integration/config/configured.hpp"
#include "integration/harness/programs.hpp"
#include "integration/users/users.hpp"

#include <rdsd/watch.hpp>

#include <sstream>

namespace rdsd::harness {

using kind = rds::node_event_kind;
using testing::AllOf;
using testing::Contains;
using testing::IsEmpty;
using testing::Not;

inline rds::watch watch_of(const node& home, rds::priority least = rds::priority::info,
                           rds::watch::start from = rds::watch::start::now) {
  const daemon_choice choice{home.socket_path()};
  return rds::watch{least, from};
}

/// Takes events up to the next of this kind, and returns them all.
inline std::vector<rds::node_event> take_until(rds::watch& events, kind last) {
  std::vector<rds::node_event> taken;
  while (auto next = events.next(patience()))
    if (taken.emplace_back(std::move(*next)).kind == last)
      return taken;
  throw std::runtime_error{"timed out waiting for " + std::string{name_of(last)}};
}

inline rds::node_event await_event(rds::watch& events, kind wanted) {
  return take_until(events, wanted).back();
}

inline words kinds_in(const std::vector<rds::node_event>& events) {
  words names;
  names.reserve(events.size());
  for (const auto& each : events)
    names.emplace_back(name_of(each.kind));
  return names;
}

/// What `rdsctl events --json` has printed, up to its last whole line.
inline std::vector<nlohmann::json> printed_events(const std::string& output) {
  std::vector<nlohmann::json> events;
  std::istringstream lines{output.substr(0, output.rfind('\n') + 1)};
  for (std::string line; std::getline(lines, line);)
    events.push_back(nlohmann::json::parse(line));
  return events;
}

inline words kinds_in(const std::string& output) {
  words names;
  for (const auto& each : printed_events(output))
    names.push_back(each.at("kind"));
  return names;
}

/// `rdsctl ARGUMENTS`, which must succeed.
inline std::string rdsctl(const node& home, words arguments) {
  arguments.insert(arguments.begin(), "rdsctl");
  return output_of(built(std::move(arguments)), {.environment = home.client_environment()});
}

/// Returns once it has subscribed.
inline std::unique_ptr<child_process> start_follower(const node& home, const words& flags) {
  words command{"rdsctl", "events", "--follow", "--new", "--json"};
  command.insert(command.end(), flags.begin(), flags.end());
  auto follower = start_on(home, command);
  wait_for("it to follow", [&] { return count_in(follower->errors(), "following") != 0; });
  return follower;
}

inline void await_printed(const child_process& follower, const std::string& name,
                          std::ptrdiff_t times = 1) {
  wait_for(name, [&] { return std::ranges::count(kinds_in(follower.output()), name) >= times; });
}

/// Makes a `configuration_changed`.
inline void change_settings(const configured_node& home, const std::string& rest = "") {
  static unsigned changes = 0;
  home.reload(rest + "idle-exit = " + std::to_string(6000 + ++changes));
}

} // namespace rdsd::harness
