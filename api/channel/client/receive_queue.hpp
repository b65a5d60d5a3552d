#pragma once

#include "api/base/copy.hpp"
#include "api/channel/client/pins.hpp"
#include "api/channel/client/quick_lock.hpp"
#include "api/channel/compatible_rules.hpp"
#include "api/channel/mapping.hpp"
#include "api/channel/node_line.hpp"

#include <sys/uio.h>

#include <optional>
#include <span>

namespace rdsd::channel {

/// A datagram where it lies in the channel.
struct arrival {
  const origin& from;
  byte_view payload;

  /// Copies as much as fits, and returns how much that was.
  std::size_t copy_to(std::span<const iovec> buffers) const {
    std::size_t copied = 0;
    for (const auto& buffer : buffers) {
      const auto part = std::min(buffer.iov_len, payload.size() - copied);
      copy_payload(static_cast<std::byte*>(buffer.iov_base), payload.subspan(copied, part));
      copied += part;
    }
    return copied;
  }
};

/// The client's end of the receiving direction. Any thread of any process may call it, and may be
/// killed while it does. No call waits for the node.
class receive_queue {
public:
  receive_queue(const mapping& memory, node_line& line)
      : state_(memory.state()), side_(state_.receive), area_(memory.receive_area()), line_(line) {}

  /// Shows `take` the next datagrams, up to `most`, for as long as it returns true; one for which
  /// it returns false stays. Returns false if there was none: the descriptor will then turn
  /// readable when there is. `take` runs under a `quick_guard`.
  template <class Take>
  [[gnu::always_inline]] bool try_receive(std::uint32_t most, Take take) {
    return take_under<quick_guard>(most, take);
  }

  /// The same for one datagram, whose payload `take` can keep in place with the pin that it is
  /// given. That is empty if too much is borrowed already.
  template <class Take>
  bool try_borrow(Take take) {
    return take_under<robust_guard>(1, [&](const arrival& datagram) {
      const auto header = datagram.payload.data() - word_bytes - area_.at(0);
      const auto size = word_bytes + datagram.payload.size();
      return take(
          datagram,
          pin{side_.pins, {static_cast<std::uint32_t>(header), static_cast<std::uint32_t>(size)}});
    });
  }

  /// Takes the `wanted` bits of `receive_side::cleared_ports`.
  std::uint64_t take_cleared_ports(std::uint64_t wanted = UINT64_MAX);
  /// Takes as many cookies of zero-copy sends as fit, and returns how many.
  std::uint32_t take_completions(std::span<std::uint32_t> cookies);
  /// The same from within a `take`, which has the lock.
  std::uint32_t take_completions_beside(std::span<std::uint32_t> cookies);

  /// A cheap look, without the lock.
  bool seems_empty() const { return side_.is_empty(); }

private:
  template <class Guard, class Take>
  [[gnu::always_inline]] bool take_under(std::uint32_t most, Take take) {
    // Members would be loaded again after every atomic operation.
    auto& side = side_;
    const auto received = area_;
    const Guard guard{side.lock, [this] { repair(); }};
    cursor head = side.head.place.load(relaxed);
    if (is_drained(side, head) && lower()) [[unlikely]]
      return false;
    do {
      auto offset = head.offset;
      auto record = received.header(offset);
      if (record.kind != record_kind::datagram) [[unlikely]] {
        offset = skip_to_datagram(offset);
        record = received.header(offset);
      }
      __builtin_prefetch(received.at(offset + prefetch_bytes));
      const auto* from = received.at(offset - record.detail * word_bytes);
      if (!take(arrival{*reinterpret_cast<const origin*>(from),
                        {received.at(offset + word_bytes), record.length}}))
        break;
      head = {head.index + 1, offset + received_record_bytes(record)};
      side.head.prepare_step(head, charge_of(record.length));
      side.head.step(head); // Commit.
    } while (--most != 0 && !is_drained(side, head));

    side.head.fence(head);
    if (const auto wake_at = side.wake_at_charge.load(); wake_at != 0) [[unlikely]]
      wake_node_at(wake_at);
    if (is_drained(side, head) || side.token.repeats.load(relaxed) != 0) [[unlikely]]
      lower();
    return true;
  }

  static bool is_drained(receive_side& side, cursor head) {
    if (head.index != side.known_tail) [[likely]]
      return false;
    side.known_tail = side.tail.load();
    return head.index == side.known_tail;
  }
  std::uint32_t skip_to_datagram(std::uint32_t offset) const;
  void wake_if_no_news();
  void wake_node_at(std::uint64_t mark);
  /// Returns whether there is still no datagram.
  bool lower();
  void repair();

  header& state_;
  receive_side& side_;
  area area_;
  node_line& line_;
};

} // namespace rdsd::channel
