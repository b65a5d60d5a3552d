#include "actors/daemon/service_manager.hpp"

#include "actors/runtime/log.hpp"

#include <systemd/sd-daemon.h>

#include <system_error>

namespace rdsd::service_manager {
namespace {

void tell(const std::string& notice) {
  if (const int returned = sd_notify(0, notice.c_str()); returned < 0)
    log::warning("cannot notify the service manager: {}",
                 std::generic_category().message(-returned));
}

} // namespace

void tell_ready() {
  tell("READY=1");
}

void tell_reloading() {
  // By the time, a Type=notify-reload unit knows that this reload began after it asked for one.
  const auto now = std::chrono::floor<std::chrono::microseconds>(
      std::chrono::steady_clock::now().time_since_epoch());
  tell(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.count()));
}

void tell_stopping() {
  tell("STOPPING=1");
}

void tell_alive() {
  tell("WATCHDOG=1");
}

std::optional<std::chrono::microseconds> watchdog_patience() {
  if (std::uint64_t patience_us = 0; sd_watchdog_enabled(0, &patience_us) > 0)
    return std::chrono::microseconds{patience_us};
  return std::nullopt;
}

} // namespace rdsd::service_manager
