#pragma once

#include "integration/harness/programs.hpp"
#include "integration/harness/traffic.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

namespace rdsd::harness {

using testing::HasSubstr;
using running_example = std::unique_ptr<child_process>;

inline constexpr std::uint16_t example_port = 4000;

inline std::string example_target(const node& home) {
  return to_string(home.at(example_port));
}

inline bool has_example_port(const node& home) {
  return std::ranges::count(home.column("sockets", "port"), std::to_string(example_port)) > 0;
}

/// Returns once it has bound `example_port`.
inline running_example start_server(const node& home, const words& command) {
  wait_for("the port to be free", [&] { return !has_example_port(home); });
  auto server = start_on(home, command);
  wait_for(command.front() + " to bind its port", [&] { return has_example_port(home); });
  return server;
}

inline void await_complaint(const child_process& program, const std::string& text) {
  wait_for("'" + text + "'", [&] { return program.errors().find(text) != std::string::npos; });
}

} // namespace rdsd::harness
