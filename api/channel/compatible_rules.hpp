#pragma once

#include "api/channel/layout.hpp"

/// How a compatible socket's buffers are counted: as on Linux, by payload alone, and with one send
/// buffer for all destinations. Its channel has the same charges as any other's.
namespace rdsd::channel {

inline constexpr std::uint32_t max_compatible_datagram_bytes = 1U << 20;
/// Linux has no such limit, and so none on empty datagrams.
inline constexpr std::uint32_t max_compatible_datagrams = 1U << 20;
/// What a congested port still takes. Linux takes everything.
inline constexpr std::uint32_t compatible_headroom_bytes = 16U << 20;
static_assert(charge_of(0, max_compatible_datagrams) < compatible_headroom_bytes);

inline bool is_compatible(const header& state) {
  return state.is_compatible.load(relaxed) != 0;
}

/// Whether a datagram of any size is admitted, which is also when the socket polls writable.
inline bool has_compatible_room(const header& state) {
  const auto resolved = state.send.resolved_count.load();
  const auto count = state.send.sent_count.load(relaxed) - resolved;
  return count < max_compatible_datagrams &&
         state.send.backlog() < charge_of(state.send_buffer_bytes(), count);
}

/// Whether a reader has come as far as `mark`, at which its port clears. For a compatible socket
/// only the payload of the `unread` datagrams stands between them.
constexpr bool has_read_enough(bool compatible, std::uint64_t read_charge, std::uint32_t unread,
                               std::uint64_t mark) {
  if (!compatible)
    return read_charge >= mark;
  return unread <= max_compatible_datagrams / 2 && read_charge + charge_of(0, unread) >= mark;
}

} // namespace rdsd::channel
