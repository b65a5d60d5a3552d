#include "api/base/event_feed.hpp"

#include "api/base/codec.hpp"

#include <utility>

namespace rdsd {
namespace {

constexpr std::size_t feed_position_bytes = 64;
constexpr std::size_t feed_event_bytes = 8 + 4 + 8 + 4 * 8 + 2 * 18 + 4 + 11 + 1;
static_assert(feed_position_bytes + 12 +
                  max_batch_events * (2 + feed_event_bytes + max_event_text_bytes) <=
              max_batch_bytes);

std::uint8_t two_flags(bool first, bool second) {
  return static_cast<std::uint8_t>((first ? 1 : 0) | (second ? 2 : 0));
}

byte_writer append_room(std::string& out, std::size_t bytes) {
  out.resize(out.size() + bytes);
  return byte_writer{std::as_writable_bytes(std::span{out}).last(bytes)};
}

void put_position(byte_writer& out, const feed_position& position) {
  out.put(position.stream).put(position.subscription).put(position.as_of);
  for (const auto id : position.after)
    out.put(id);
}

feed_position take_position(byte_reader& in) {
  feed_position position{in.take<std::uint64_t>(), in.take<std::uint64_t>(),
                         in.take<std::uint64_t>()};
  for (auto& id : position.after)
    id = in.take<std::uint64_t>();
  return position;
}

void append_event(std::string& bytes, const node_event& event) {
  const auto text = std::string_view{event.text}.substr(0, max_event_text_bytes);
  auto out = append_room(bytes, 2 + feed_event_bytes + text.size());
  out.put(static_cast<std::uint16_t>(feed_event_bytes + text.size()));
  out.put(event.id).put(event.kind).put(event.priority).put(event.transport).put(event.count);
  for (const auto each : {event.first_time, event.time, event.duration, event.longest})
    out.put(static_cast<std::uint64_t>(each.count()));
  for (const auto* each : {&event.local, &event.remote})
    out.put(std::as_bytes(std::span{each->address.bytes})).put(each->port);
  out.put(std::max(event.local.address.scope, event.remote.address.scope));
  out.put(two_flags(event.user.has_value(), event.partition.has_value()));
  out.put(event.user.value_or(0)).put(event.pid).put(event.partition.value_or(0));
  out.put(static_cast<std::uint8_t>(text.size())).put(std::as_bytes(std::span{text}));
}

std::optional<node_event> parse_event(byte_view bytes) {
  byte_reader in{bytes};
  node_event event;
  event.id = in.take<std::uint64_t>();
  event.kind = in.take<node_event_kind>();
  event.priority = in.take<event_priority>();
  event.transport = in.take<event_transport>();
  if (event.transport > event_transport::rdma)
    event.transport = event_transport::none;
  event.count = in.take<std::uint64_t>();
  for (auto* each : {&event.first_time, &event.time, &event.duration, &event.longest})
    *each =
        std::chrono::microseconds{std::min<std::uint64_t>(in.take<std::uint64_t>(), 1ULL << 53)};
  for (auto* each : {&event.local, &event.remote}) {
    in.take_into(std::as_writable_bytes(std::span{each->address.bytes}));
    each->port = in.take<std::uint16_t>();
  }
  const auto scope = in.take<std::uint32_t>();
  for (auto* each : {&event.local, &event.remote})
    each->address = each->address.with_scope(scope);
  const auto flags = in.take<std::uint8_t>();
  if (const auto user = in.take<std::uint32_t>(); (flags & 1) != 0)
    event.user = user;
  event.pid = in.take<std::uint32_t>();
  if (const auto partition = in.take<std::uint16_t>(); (flags & 2) != 0)
    event.partition = partition;
  const auto text = in.take_bytes(in.take<std::uint8_t>());
  event.text = as_event_text({reinterpret_cast<const char*>(text.data()), text.size()});
  if (in.overran() || event.id == 0 || event.priority > event_priority::info)
    return std::nullopt;
  return event;
}

node_event own_notice(node_event_kind kind, std::uint64_t count, std::string_view text) {
  const auto now = wall_time();
  return {.kind = kind,
          .count = count,
          .text = as_event_text(text),
          .priority = traits_of(kind).priority,
          .first_time = now,
          .time = now};
}

} // namespace

std::string encode_poll(const event_poll& poll) {
  std::string bytes;
  auto out = append_room(bytes, 4 + feed_position_bytes);
  out.put(poll.least).put(two_flags(poll.wants_history, poll.is_last)).put(poll.hold_ms);
  put_position(out, poll.position);
  return bytes;
}

result<event_poll> parse_poll(std::string_view bytes) {
  byte_reader in{std::as_bytes(std::span{bytes})};
  event_poll poll;
  poll.least = in.take<event_priority>();
  const auto flags = in.take<std::uint8_t>();
  poll.wants_history = (flags & 1) != 0;
  poll.is_last = (flags & 2) != 0;
  poll.hold_ms = in.take<std::uint16_t>();
  poll.position = take_position(in);
  if (in.overran() || bytes.size() > max_poll_bytes)
    return failure{EPROTO, "a poll for events has the wrong size"};
  if (poll.least > event_priority::info)
    return failure{EPROTO, "a poll for events names no priority"};
  return poll;
}

std::string encode_batch(const event_batch& batch) {
  std::string bytes;
  auto out = append_room(bytes, 12 + feed_position_bytes);
  out.put(std::uint8_t{0}).put(two_flags(batch.has_gap, batch.has_more));
  out.put(static_cast<std::uint16_t>(batch.events.size())).put(batch.dropped);
  put_position(out, batch.position);
  for (const auto& each : batch.events)
    append_event(bytes, each);
  return bytes;
}

std::string encode_feed_refusal(const failure& why) {
  return (why.code == EPROTO ? "\2" : "\1") + why.text;
}

result<event_batch> parse_batch(std::string_view bytes) {
  const failure malformed{EPROTO, "the node has sent a malformed batch of events"};
  byte_reader in{std::as_bytes(std::span{bytes})};
  if (const auto verdict = in.take<std::uint8_t>(); verdict != 0)
    return failure{verdict == 1 ? EDQUOT : EPROTO, as_event_text(bytes.substr(1))};
  event_batch batch;
  const auto flags = in.take<std::uint8_t>();
  batch.has_gap = (flags & 1) != 0;
  batch.has_more = (flags & 2) != 0;
  const auto count = in.take<std::uint16_t>();
  batch.dropped = in.take<std::uint64_t>();
  batch.position = take_position(in);
  if (in.overran() || count > max_batch_events || batch.position.stream == 0)
    return malformed;
  while (batch.events.size() < count) {
    auto event = parse_event(in.take_bytes(in.take<std::uint16_t>()));
    if (!event)
      return malformed;
    batch.events.push_back(std::move(*event));
  }
  return batch;
}

std::vector<node_event> event_follower::take(event_batch batch) {
  using enum node_event_kind;
  std::vector<node_event> news;
  const auto before = std::exchange(poll_.position, batch.position);
  const bool is_same_stream = before.stream == batch.position.stream;
  if (std::exchange(is_out_of_contact_, false))
    news.push_back(own_notice(contact_restored, 1, "the node answers again"));
  if (!is_same_stream || before.subscription != batch.position.subscription) {
    dropped_ = 0;
    if (!is_same_stream && before.stream != 0)
      news.push_back(
          own_notice(missed, 0, "the daemon has restarted, so its last events may be lost"));
    else if (batch.has_gap)
      news.push_back(
          own_notice(missed, 0, "the subscription had lapsed, and a queue has overflowed since"));
  }
  if (const auto told = std::exchange(dropped_, batch.dropped); batch.dropped > told)
    news.push_back(own_notice(missed, batch.dropped - told, "a queue has overflowed"));
  for (auto& each : batch.events)
    if (!is_same_stream || each.id > before.after.at(static_cast<std::size_t>(each.priority)))
      news.push_back(std::move(each));
  return news;
}

std::vector<node_event> event_follower::lose_contact(std::string_view why) {
  if (std::exchange(is_out_of_contact_, true))
    return {};
  return {own_notice(node_event_kind::contact_lost, 1, why)};
}

} // namespace rdsd
