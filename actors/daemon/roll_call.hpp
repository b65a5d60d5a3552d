#pragma once

#include "actors/runtime/loop.hpp"

#include <memory>

namespace rdsd {

/// Finds out, again and again, whether every loop is turning. It belongs to the first loop.
class roll_call {
public:
  /// After each `interval`, calls `on_all_present` if every loop has answered the latest call, and
  /// otherwise logs those that have not.
  roll_call(std::vector<rt::loop*> loops, rt::clock::duration interval,
            std::function<void()> on_all_present);

private:
  void call();
  void count_answers();

  std::vector<rt::loop*> loops_;
  rt::clock::duration interval_;
  std::function<void()> on_all_present_;
  /// Each loop clears its own, perhaps after this object has gone.
  std::shared_ptr<std::vector<std::atomic<bool>>> is_awaited_;
  rt::timer timer_;
};

} // namespace rdsd
