#pragma once

#include "api/control/daemon_connection.hpp"
#include "cli/rdsctl/top/frame.hpp"

#include <chrono>
#include <optional>

namespace rdsd::cli::top {

/// Asks the daemon for its status at intervals, and never waits for it.
class sampler {
public:
  using clock = std::chrono::steady_clock;

  /// Asks for the first sample. Throws if there is no daemon.
  explicit sampler(clock::duration interval);

  /// Call `advance` when this polls readable, if it is not negative, or after `wait_ms`.
  int fd() const { return asked_ ? asked_->fd() : -1; }
  int wait_ms() const;
  /// Returns whether there is a new frame.
  bool advance();

  frame current() const;
  /// Whether the frame is from an answer, and whether that was the first.
  bool has_answer() const { return latest_ && complaint_.empty(); }
  bool is_first() const { return answers_ == 1 && has_answer(); }

private:
  void take_answer();
  void fail(std::string why);

  clock::duration interval_;
  std::optional<control::daemon_connection> asked_;
  clock::time_point asked_at_ = clock::now();
  clock::time_point due_;
  std::optional<sample> before_;
  std::optional<sample> latest_;
  std::size_t answers_ = 0;
  std::string complaint_;
};

} // namespace rdsd::cli::top
