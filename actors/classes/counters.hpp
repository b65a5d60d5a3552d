#pragma once

#include "actors/runtime/tally.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace rdsd {

enum class class_counter : std::uint8_t {
  datagrams_sent,
  bytes_sent,
  datagrams_resent,
  datagrams_received,
  bytes_received,
  turns,
  turns_delayed_by_rate,
  turns_delayed_by_buffer,
  turn_wait_us,
  flows_denied,
};

/// As in `rdsctl status`; docs/classes.md says what each one counts.
inline constexpr std::array<std::string_view, 10> class_counter_names{
    "datagrams_sent", "bytes_sent",  "datagrams_resent",      "datagrams_received",
    "bytes_received", "turns",       "turns_delayed_by_rate", "turns_delayed_by_buffer",
    "turn_wait_us",   "flows_denied"};

/// One loop's totals for one class.
class class_counter_set {
public:
  void add(class_counter which, std::uint64_t amount = 1) {
    values_[static_cast<std::size_t>(which)].add(amount);
  }
  std::uint64_t operator[](class_counter which) const {
    return values_[static_cast<std::size_t>(which)].value();
  }

private:
  std::array<rt::tally, class_counter_names.size()> values_{};
};

} // namespace rdsd
