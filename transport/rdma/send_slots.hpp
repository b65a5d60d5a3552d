#pragma once

#include "transport/rdma/buffer_pool.hpp"
#include "transport/rdma/fragment.hpp"

#include <array>

namespace rdsd::rdma {

/// The entries of one send queue. Each strand has its own number of them, and a slot keeps its
/// buffer until the device is done with it.
class send_slots {
public:
  /// Runs exactly once, after its slot is free again.
  using handler = std::function<void(bool succeeded)>;

  bool has_free(strand which) const {
    return busy_[index(which)] < (which == strand::data ? data_slots : control_slots);
  }

  /// The bytes of the sends that hold a buffer. Unlike others, those complete with no further send.
  std::size_t buffered_bytes() const;

  /// Needs a free slot. Returns the id of its work request; ids rise, and none is used twice.
  std::uint64_t take(strand which, buffer payload, handler done, std::size_t bytes = 0);
  /// Frees this slot and all that were taken before it. An id that is not in flight is ignored.
  void complete(std::uint64_t id);
  /// Fails every slot, once the queue has stopped. Unless the device has `released` their buffers,
  /// those are abandoned.
  void fail_all(bool released);

private:
  struct slot {
    strand which = strand::data;
    buffer payload;
    handler done;
    std::size_t bytes = 0;
  };

  static std::size_t index(strand which) { return static_cast<std::size_t>(which); }
  slot& at(std::uint64_t id) { return slots_[id % slots_.size()]; }
  void free_oldest(bool succeeded);

  std::array<slot, send_queue_depth> slots_;
  std::array<std::size_t, 2> busy_{};
  std::uint64_t oldest_ = 0;
  std::uint64_t next_ = 0;
};

} // namespace rdsd::rdma
