#pragma once

#include "transport/rdma/buffer_pool.hpp"
#include "transport/rdma/work_queue.hpp"

#include <deque>

namespace rdsd::rdma {

/// The buffers on one link's receive queue, oldest first. A request's id is its buffer's.
class receive_ring {
public:
  receive_ring(std::shared_ptr<work_queue> queue, std::unique_ptr<buffer_account> account)
      : queue_(std::move(queue)), account_(std::move(account)) {}
  receive_ring(const receive_ring&) = delete;
  receive_ring& operator=(const receive_ring&) = delete;
  /// Stops the queue before any buffer goes back.
  ~receive_ring();

  /// Takes back the `used` oldest buffers, which have completed and been read, and posts as many as
  /// the pool allows, in one chain. Returns how many; none once the queue has stopped.
  result<std::uint32_t> refill(std::uint32_t used);
  /// False while the memory cap keeps the ring smaller.
  bool is_full_size() const { return account_->has_its_most(); }

private:
  std::shared_ptr<work_queue> queue_;
  std::unique_ptr<buffer_account> account_;
  std::deque<buffer> posted_;
  std::vector<receive_request> chain_;
};

/// The reader's view of a ring that somebody else refills. It asks for one refill at a time, when
/// half of what the previous one left has been used.
class refill_gauge {
public:
  explicit refill_gauge(std::uint32_t posted) : size_(posted) {}

  void on_used() { ++used_; }

  /// How many used buffers to hand back for a refill, or 0 if none is due.
  std::uint32_t take_request() {
    if (requested_ != 0 || used_ * 2 < size_)
      return 0;
    return requested_ = used_;
  }

  void on_refilled(std::uint32_t posted) {
    size_ = size_ - requested_ + posted;
    used_ -= std::exchange(requested_, 0);
  }

private:
  std::uint32_t size_;
  std::uint32_t used_ = 0;
  std::uint32_t requested_ = 0;
};

} // namespace rdsd::rdma
