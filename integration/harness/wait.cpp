#include "integration/harness/wait.hpp"

#include "integration/harness/environment.hpp"
#include "integration/harness/verdict.hpp"

#include <poll.h>

#include <thread>

namespace rdsd::harness {

using namespace std::chrono_literals;

bool is_slow_machine() {
  static const bool slow = variable("RDSD_TEST_SLOW") == "1";
  return slow;
}

std::chrono::milliseconds patience() {
  return is_slow_machine() ? 120s : 30s;
}

int patience_ms() {
  return static_cast<int>(patience().count());
}

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const std::chrono::microseconds longest_pause = is_slow_machine() ? 50ms : 10ms;
  for (auto pause = longest_pause / 64;; pause = std::min(pause * 2, longest_pause)) {
    // The clock is read first, so that a stalled test looks once more before it gives up.
    const bool last_try = std::chrono::steady_clock::now() >= deadline;
    if (condition())
      return true;
    if (last_try)
      return false;
    std::this_thread::sleep_for(pause);
  }
}

void wait_for(std::string_view what, const std::function<bool()>& condition,
              std::chrono::milliseconds limit) {
  if (!eventually(condition, limit))
    throw std::runtime_error{"timed out waiting for " + std::string{what}};
}

bool polls(int fd, short events, std::chrono::milliseconds limit) {
  pollfd entry{fd, events, 0};
  checked(::poll(&entry, 1, static_cast<int>(limit.count())), "cannot poll");
  return (entry.revents & events) != 0;
}

} // namespace rdsd::harness
