#pragma once

#include <chrono>
#include <string>
#include <thread>

namespace rdsd::cli {

/// Some calls of the library wait for as long as their daemon is frozen, which would defeat
/// --timeout. If this object outlives `limit`, it gives `complaint` as a notice and ends the
/// process with status 1. A limit of 0 is none, and a short one is stretched for busy machines.
class watchdog {
public:
  explicit watchdog(std::chrono::milliseconds limit,
                    std::string complaint = "timed out: the daemon does not answer");

private:
  std::jthread thread_;
};

} // namespace rdsd::cli
