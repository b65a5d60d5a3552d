#pragma once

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

inline constexpr allowance receive_buffers{8, 64};
inline constexpr allowance data_buffers{3, data_slots};
inline constexpr allowance control_buffers{1, 1};
inline constexpr std::size_t link_guaranteed_bytes =
    (receive_buffers.guaranteed + data_buffers.guaranteed + control_buffers.guaranteed) *
    buffer_bytes;

/// A fragment up to this size goes inside its work request, if the device allows.
inline constexpr std::uint32_t max_inline_bytes = 256;
/// At least every so many sends, one asks for a completion.
inline constexpr std::size_t signal_interval = 8;
static_assert(signal_interval < data_slots, "a full send queue must hold a signalled send");

/// Credits that data leaves alone: one for a control packet, and the last for a grant.
inline constexpr std::uint32_t reserved_credits = 2;
static_assert(receive_buffers.guaranteed / 2 > reserved_credits,
              "a peer that lacks credits for data must have drained the ring to its low mark");

/// Every request can be outstanding at once, and all complete after an error.
inline constexpr std::size_t completion_queue_depth = send_queue_depth + receive_buffers.most;

/// A link fails when packets have waited this long without one fragment leaving.
inline constexpr std::chrono::seconds send_timeout{10};

} // namespace rdsd::rdma
