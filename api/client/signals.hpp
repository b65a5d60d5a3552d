#pragma once

#include <csignal>

/// Whether a signal ends a wait, where the kernel does not decide that for us.
namespace rdsd::client {

/// Linux never restarts a wait that has a time limit, and does not say which signal came. So a call
/// goes on, as SA_RESTART asks, if every handler that could have run asks for that.
bool every_handler_restarts();

/// Holds the thread's signals back while it polls, since it would not notice a handler running.
class signal_gate {
public:
  signal_gate();
  signal_gate(const signal_gate&) = delete;
  signal_gate& operator=(const signal_gate&) = delete;
  ~signal_gate();

  /// Lets the handlers of waiting signals run. Returns whether one of them ends the wait.
  bool is_interrupted() const;

private:
  sigset_t before_{};
};

} // namespace rdsd::client
