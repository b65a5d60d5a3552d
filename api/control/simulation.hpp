#pragma once

#include <atomic>
#include <chrono>
#include <string>

namespace rdsd::control {

/// A simulated cluster, as the client library sees it. While there is one, the library keeps its
/// time and reaches no daemon.
class simulation {
public:
  using time_point = std::chrono::steady_clock::time_point;

  virtual time_point now() const = 0;
  /// When a wait without end that the calling thread begins now fails with EDEADLK, if ever.
  virtual time_point end_of_patience() const = 0;
  /// That of the `local_node` which the calling thread is on.
  virtual std::string current_path() const = 0;

protected:
  ~simulation() = default;
};

inline constinit std::atomic<const simulation*> running_simulation{nullptr};

inline bool is_simulated() {
  return running_simulation.load(std::memory_order_relaxed) != nullptr;
}

/// The time for timeouts and deadlines.
inline simulation::time_point library_time() {
  const auto* simulated = running_simulation.load();
  return simulated == nullptr ? std::chrono::steady_clock::now() : simulated->now();
}

} // namespace rdsd::control
