#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Held by whatever may have messages of a kernel that no socket has yet. The kernel will not send
/// those again, so a daemon that is told to stop waits for all holders.
class unfinished_work {
public:
  explicit unfinished_work(node_context& node) : count_(node.commons->unfinished_kernel_work) {
    ++count_;
  }
  unfinished_work(const unfinished_work&) = delete;
  unfinished_work& operator=(const unfinished_work&) = delete;
  ~unfinished_work() { --count_; }

private:
  std::atomic<std::size_t>& count_;
};

} // namespace rdsd
