#pragma once

#include <chrono>
#include <functional>
#include <string_view>

namespace rdsd::harness {

/// Whether RDSD_TEST_SLOW is 1, as it is on an emulated machine.
bool is_slow_machine();

/// How long to wait for something that must happen. Only a failing test waits this long.
std::chrono::milliseconds patience();
int patience_ms();

/// Tries `condition` until it holds or `limit` has passed, and says which.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds limit = patience());

/// Like `eventually`, but throws "timed out waiting for `what`".
void wait_for(std::string_view what, const std::function<bool()>& condition,
              std::chrono::milliseconds limit = patience());

/// Whether `fd` reports any of the poll `events` within `limit`.
[[nodiscard]] bool polls(int fd, short events, std::chrono::milliseconds limit = patience());

} // namespace rdsd::harness
