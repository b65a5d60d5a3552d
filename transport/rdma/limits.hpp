#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

/// The sizes of a native RDMA link, and how they depend on each other.
namespace rdsd::rdma {

/// One registered buffer holds one fragment with its header.
inline constexpr std::uint32_t buffer_bytes = 16U << 10;
/// A pool registers memory in steps of this size.
inline constexpr std::size_t slab_bytes = std::size_t{16} * buffer_bytes;

/// How many buffers a user of the pool can always have, and how many while memory is plentiful.
struct allowance {
  std::size_t guaranteed = 0;
  std::size_t most = 0;
};

inline constexpr std::size_t data_slots = 32;
/// Data never takes these, so acks and credits pass a full send queue.
inline constexpr std::size_t control_slots = 4;
inline constexpr std::size_t send_queue_depth = data_slots + control_slots;

inline constexpr allowance send_buffers{1, send_queue_depth};
/// A link's own receive buffers: one for a credit, and one for the peer's grant slot.
inline constexpr std::size_t seat_buffers = 2;
inline constexpr std::size_t link_guaranteed_bytes =
    (seat_buffers + send_buffers.guaranteed) * buffer_bytes;

/// The most credits that a peer is given, and of those while it has nothing waiting.
inline constexpr std::size_t max_credits = 64;
inline constexpr std::size_t max_resting_credits = 16;
inline constexpr std::size_t max_receive_chain = 64;

/// The buffers that a receive queue lends, given the bytes that the memory cap has left.
constexpr std::size_t shared_spare_buffers(std::size_t free_bytes) {
  return std::min<std::size_t>(128, free_bytes / buffer_bytes / 3);
}
constexpr std::size_t ring_spare_buffers(std::size_t free_bytes) {
  return std::min<std::size_t>(62, free_bytes / buffer_bytes / 16);
}

/// On one device and loop, so many links of each kind in `doorway` have buffers at once.
inline constexpr std::size_t max_equipped_strangers = 16;
inline constexpr std::size_t max_overlaps = 16;

/// A fragment up to this size goes inside its work request, if the device allows.
inline constexpr std::uint32_t max_inline_bytes = 256;
/// The most pieces that a send is gathered from, if the device allows. Datagrams of 4 KiB, the
/// smallest that are borrowed, need 11 where a window ends among them.
inline constexpr std::size_t max_send_pieces = 12;
/// At least every so many sends, one asks for a completion.
inline constexpr std::size_t signal_interval = 8;
static_assert(signal_interval < data_slots, "a full send queue must hold a signalled send");

/// Every send, every credit, the grant slot and the marker can complete at once.
inline constexpr std::size_t completion_queue_depth = 127;
static_assert(send_queue_depth + max_credits + 2 < completion_queue_depth);

/// How long a halted queue pair may take to complete its marker, and then its last receive.
inline constexpr std::chrono::seconds detach_timeout{2};
inline constexpr std::chrono::milliseconds flush_grace{50};

/// A link fails when packets have waited this long without one fragment leaving.
inline constexpr std::chrono::seconds send_timeout{10};
/// A link fails when its device reads borrowed bytes this long after they were asked back.
inline constexpr std::chrono::milliseconds recall_timeout{500};
/// Either is followed by this much time to read completions.
inline constexpr std::chrono::milliseconds overdue_grace{100};

/// A sender's channel is registered in parts of this size, which go after so many idle sweeps.
inline constexpr std::size_t window_bytes = 256U << 10;
inline constexpr unsigned window_idle_sweeps = 5;
inline constexpr std::chrono::seconds sweep_interval{1};

} // namespace rdsd::rdma
