#pragma once

#include "api/base/unique_fd.hpp"
#include "cli/rdsctl/top/layout.hpp"

#include <termios.h>

#include <csignal>
#include <optional>

namespace rdsd::cli::top {

/// The terminal at standard output, taken over for as long as this lives and is in the foreground.
class screen {
public:
  enum class wish : std::uint8_t { none, redraw, quit };

  screen();
  screen(const screen&) = delete;
  screen& operator=(const screen&) = delete;
  ~screen();

  void draw(const frame& content);
  /// Waits for a key, a signal, `other_fd` or the end of `wait_ms`. On a signal that stops or ends
  /// a process it gives the terminal back, and then lets the signal do that.
  wish wait(int other_fd, int wait_ms);

private:
  void take_over();
  void give_back();
  wish take_signal();
  wish take_keys();

  sigset_t watched_{};
  unique_fd signals_;
  bool reads_keys_;
  /// Set while the terminal is ours.
  std::optional<termios> modes_before_;
};

} // namespace rdsd::cli::top
