#pragma once

#include "integration/harness/programs.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace rdsd::harness {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

inline finished_process rdsctl_on(const node& home, words command) {
  command.insert(command.begin(), "rdsctl");
  return run_on(home, command);
}

/// What the command prints with --json.
inline nlohmann::json managed(const node& home, words command) {
  command.emplace_back("--json");
  const auto ended = rdsctl_on(home, command);
  auto printed = nlohmann::json::parse(ended.output);
  EXPECT_EQ(ended.status, printed.contains("error") ? 1 : 0) << ended.errors;
  return printed;
}

inline nlohmann::json attribute_of(const node& home, const std::string& name) {
  return managed(home, {"get", name}).at(name);
}

/// The error's code, with the name at fault if there is one. "done" if there is no error.
inline std::string ending_of(const nlohmann::json& printed) {
  if (!printed.contains("error"))
    return "done";
  const auto& why = printed.at("error");
  return why.at("code").get<std::string>() +
         (why.contains("name") ? " " + why.at("name").get<std::string>() : "");
}

inline std::string mode_name(const ip_address& rail) {
  return "rails/" + to_string(rail) + "/mode";
}

inline node_options on_two_rails(words flags = {}) {
  // Addresses are paired in their order, so the first of each go together.
  std::vector addresses{fresh_loopback_address(), fresh_loopback_address()};
  std::ranges::sort(addresses);
  flags.insert(flags.end(), {"--threads", "2"});
  return {.addresses = addresses, .flags = flags};
}

} // namespace rdsd::harness
