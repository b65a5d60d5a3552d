#include "api/channel/client/receive_queue.hpp"

#include "api/channel/futex.hpp"
#include "api/channel/token_gate.hpp"

namespace rdsd::channel {

std::uint32_t receive_queue::skip_to_datagram(std::uint32_t offset) const {
  for (;;) {
    const auto record = area_.header(offset);
    if (record.kind == record_kind::datagram)
      return offset;
    if (record.kind != record_kind::jump && record.kind != record_kind::origin)
      throw_corrupt();
    offset = record.kind == record_kind::jump ? record.length : offset + word_bytes + record.length;
  }
}

std::uint64_t receive_queue::take_cleared_ports(std::uint64_t wanted) {
  const robust_guard guard{side_.lock, [this] { repair(); }};
  const auto ports = side_.cleared_ports.fetch_and(~wanted) & wanted;
  if (ports != 0)
    wake_if_no_news();
  if (side_.is_empty())
    lower();
  return ports;
}

std::uint32_t receive_queue::take_completions(std::span<std::uint32_t> cookies) {
  const robust_guard guard{side_.lock, [this] { repair(); }};
  const auto count = take_completions_beside(cookies);
  if (side_.is_empty())
    lower();
  return count;
}

std::uint32_t receive_queue::take_completions_beside(std::span<std::uint32_t> cookies) {
  auto& ring = side_.completed;
  const auto count = std::min(ring.size(), static_cast<std::uint32_t>(cookies.size()));
  for (std::uint32_t i = 0; i < count; ++i)
    cookies[i] = ring.cookies[(ring.head + i) % ring.cookies.size()];
  ring.head += count;
  if (count != 0)
    wake_if_no_news();
  return count;
}

/// A receiver that fell asleep while there was news hears of datagrams only for as long as there
/// is.
void receive_queue::wake_if_no_news() {
  if (side_.has_news() || state_.send.has_sleepers == 0)
    return;
  ++state_.send.progress;
  futex_wake_all(state_.send.progress);
}

void receive_queue::wake_node_at(std::uint64_t mark) {
  const auto unread = side_.tail - side_.head.place.load(relaxed).index;
  if (has_read_enough(is_compatible(state_), side_.head.charge(), unread, mark))
    notify_node(state_, line_);
}

bool receive_queue::lower() {
  bool drained = false;
  lower_token(side_.token, line_, token_kind::datagrams, [&] {
    drained = is_drained(side_, side_.head.place);
    return drained && !side_.has_news();
  });
  return drained;
}

void receive_queue::repair() {
  side_.token.owed_is_unknown = 1;
  lower();
  notify_node(state_, line_);
}

} // namespace rdsd::channel
