#pragma once

#include <chrono>
#include <optional>

/// What the daemon tells systemd. Without NOTIFY_SOCKET in the environment, nothing is sent.
namespace rdsd::service_manager {

/// After the start, and after each reload, even one that was refused.
void tell_ready();
void tell_reloading();
void tell_stopping();
/// Puts off the watchdog's verdict.
void tell_alive();

/// How long it waits for `tell_alive`, if it has a watchdog for this process.
std::optional<std::chrono::microseconds> watchdog_patience();

} // namespace rdsd::service_manager
