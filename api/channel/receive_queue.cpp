#include "api/channel/receive_queue.hpp"

#include "api/channel/robust_lock.hpp"
#include "api/channel/token_gate.hpp"

namespace rdsd::channel {

std::optional<incoming> receive_queue::try_receive(std::span<const iovec> buffers, bool peek) {
  const robust_guard guard{side_.lock, [this] {
                             side_.token.owed_is_unknown = 1;
                             lower();
                             notify_node(state_, line_);
                           }};
  if (is_drained() && lower())
    return std::nullopt;

  auto [index, offset] = side_.head.place.load(relaxed);
  auto record = area_.header(offset);
  while (record.kind != record_kind::datagram) [[unlikely]] {
    if (record.kind != record_kind::jump && record.kind != record_kind::origin)
      throw std::system_error{EIO, std::generic_category(), "the socket's channel is corrupt"};
    offset = record.kind == record_kind::jump ? record.length : offset + word_bytes + record.length;
    record = area_.header(offset);
  }
  incoming datagram{.size = record.length};
  std::memcpy(&datagram.from, area_.at(offset - record.detail * word_bytes), sizeof datagram.from);
  for (const auto& buffer : buffers) {
    const auto part = std::min<std::size_t>(buffer.iov_len, datagram.size - datagram.copied);
    if (part != 0)
      std::memcpy(buffer.iov_base, area_.at(offset + word_bytes + datagram.copied), part);
    datagram.copied += static_cast<std::uint32_t>(part);
  }
  if (peek)
    return datagram;

  side_.head.step({index + 1, offset + received_record_bytes(record)},
                  charge_of(record.length)); // Commit.
  if (const auto wake_at = side_.wake_at_charge.load(); wake_at != 0) [[unlikely]]
    if (side_.head.charge() >= wake_at)
      notify_node(state_, line_);
  if (is_drained())
    lower();
  return datagram;
}

bool receive_queue::is_drained() {
  const auto head = side_.head.place.load(relaxed).index;
  if (head != side_.known_tail)
    return false;
  side_.known_tail = side_.tail.load();
  return head == side_.known_tail;
}

bool receive_queue::lower() {
  return lower_token(side_.token, line_, token_kind::datagrams, [this] { return is_drained(); });
}

} // namespace rdsd::channel
