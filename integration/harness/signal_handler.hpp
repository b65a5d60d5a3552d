#pragma once

#include "integration/harness/verdict.hpp"

#include <atomic>
#include <csignal>
#include <functional>

namespace rdsd::harness {

/// Handles SIGUSR1 for as long as it lives. There can be one at a time.
class signal_handler {
public:
  explicit signal_handler(int flags, std::function<void()> body = [] {}) : body_(std::move(body)) {
    struct sigaction action{};
    action.sa_handler = [](int /*number*/) {
      current.load()->body_();
      ++current.load()->calls_;
    };
    action.sa_flags = flags;
    current = this;
    checked(::sigaction(SIGUSR1, &action, &previous_), "cannot handle a signal");
  }
  ~signal_handler() { ::sigaction(SIGUSR1, &previous_, nullptr); }
  signal_handler(const signal_handler&) = delete;
  signal_handler& operator=(const signal_handler&) = delete;

  int calls() const { return calls_; }

private:
  static inline std::atomic<signal_handler*> current;
  std::function<void()> body_;
  std::atomic<int> calls_{0};
  struct sigaction previous_{};
};

} // namespace rdsd::harness
