#include "cli/common/watchdog.hpp"

#include "cli/common/stop_signal.hpp"
#include "cli/common/terminal.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace rdsd::cli {
namespace {

constexpr std::chrono::milliseconds shortest_limit{4000};

} // namespace

watchdog::watchdog(std::chrono::milliseconds limit, std::string complaint) {
  if (limit.count() == 0)
    return;
  thread_ = std::jthread{[limit, complaint = std::move(complaint)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, stop, std::max(limit, shortest_limit),
                                           [] { return false; });
    if (stop.stop_requested())
      return;
    notice(complaint);
    stop_signal::die_if_caught();
    std::_Exit(EXIT_FAILURE);
  }};
}

} // namespace rdsd::cli
