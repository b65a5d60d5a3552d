#pragma once

#include "integration/harness/node.hpp"

/// Running the project's own programs.
namespace rdsd::harness {

using words = std::vector<std::string>;

/// `command`, whose first word names one of the built programs, with that program's path.
words built(words command);

/// Runs or starts a built program as a client of `home`.
finished_process run_on(const node& home, const words& command, child_options options = {});
std::unique_ptr<child_process> start_on(const node& home, const words& command,
                                        child_options options = {});

} // namespace rdsd::harness
