#pragma once

#include "transport/rdma/buffer_pool.hpp"
#include "transport/rdma/kernel_fragments.hpp"
#include "transport/rdma/work_queue.hpp"

namespace rdsd::rdma {

/// The memory of a kernel link: a ring of frames to receive into, and one to send from. The kernel
/// has no credits, so an empty receive ring is what holds it back.
class kernel_rings {
public:
  static constexpr std::size_t frames_per_buffer = buffer_bytes / kernel_frame_bytes;
  static constexpr std::size_t sending_buffers = send_queue_depth / frames_per_buffer;

  /// The buffers of a new link's receive ring, given the bytes that the memory cap has left.
  static constexpr std::size_t receiving_buffers(std::size_t free_bytes) {
    return std::clamp<std::size_t>(free_bytes / buffer_bytes / 8, 4, 85);
  }

  /// The two queues are the sides of one queue pair. `account` guarantees `receiving` buffers and
  /// `sending_buffers`.
  kernel_rings(std::shared_ptr<work_queue> sends, std::shared_ptr<receive_queue> receives,
               std::unique_ptr<buffer_account> account, std::size_t receiving);
  kernel_rings(const kernel_rings&) = delete;
  kernel_rings& operator=(const kernel_rings&) = delete;
  /// Stops the queue pair.
  ~kernel_rings();

  std::size_t receiving() const { return receive_frames_ / frames_per_buffer; }
  /// Posts every receive that is not posted, and returns how many chains that took.
  result<std::size_t> refill();
  /// The frame of the next completed receive. It is valid until `refill`.
  byte_view on_received(std::uint32_t size);

  struct chain_summary {
    std::size_t sends = 0;
    std::size_t inline_sends = 0;
    std::size_t signalled_sends = 0;
    std::size_t bytes = 0;
  };

  /// Posts as many frames as there is room for, in one chain.
  result<chain_summary> post(frame_cutter& frames);
  void on_sent(std::uint64_t id) { completed_ = id + 1; }
  std::uint64_t sends_completed() const { return completed_; }
  bool is_sending() const { return completed_ < posted_; }

private:
  const buffer& buffer_of(std::size_t frame) const { return buffers_[frame / frames_per_buffer]; }
  std::span<std::byte, kernel_frame_bytes> bytes_of(std::size_t frame) const;

  std::shared_ptr<work_queue> sends_;
  std::shared_ptr<receive_queue> receives_;
  std::unique_ptr<buffer_account> account_;
  /// The receive ring's come first.
  std::vector<buffer> buffers_;
  std::size_t receive_frames_;
  /// Each counts from the start of the link. Both queues complete in order.
  std::uint64_t receives_posted_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
};

} // namespace rdsd::rdma
