#pragma once

#include "api/channel/layout.hpp"

#include <optional>
#include <utility>

namespace rdsd::channel {

/// Keeps a part of an area from being handed out again, while a program works in it between two
/// calls. It holds up nobody else. It belongs to the thread that made it, and lapses if that dies.
class pin {
public:
  pin() = default;
  /// Empty if the table is at a limit. Hold the direction's lock.
  pin(pin_table& table, extent place);
  pin(pin&& other) noexcept : table_(std::exchange(other.table_, nullptr)), index_(other.index_) {}
  pin& operator=(pin&& other) noexcept {
    std::swap(table_, other.table_);
    std::swap(index_, other.index_);
    return *this;
  }
  ~pin();

  explicit operator bool() const { return table_ != nullptr; }
  /// For a forked child, whose parent still holds it.
  void disown() { table_ = nullptr; }

private:
  bool try_take(pin_table& table, extent place);

  pin_table* table_ = nullptr;
  std::uint32_t index_ = 0;
};

/// Removes the pins of threads that have died. Hold the direction's lock.
void sweep_pins(pin_table& table);

} // namespace rdsd::channel
