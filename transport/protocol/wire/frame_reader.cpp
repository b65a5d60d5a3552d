#include "transport/protocol/wire/frame_reader.hpp"

#include "transport/protocol/wire/payloads.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

/// Far above any real count, and far enough below 2^64 that no sum of ours wraps.
constexpr sequence max_sequence = sequence{1} << 62;

failure malformed(std::string text) {
  return {EPROTO, std::move(text)};
}

flow_name take_flow(byte_reader& body) {
  return {body.take<socket_id>(), body.take<std::uint16_t>(), body.take<std::uint16_t>()};
}

bool is_valid(sequence first, std::uint32_t count) {
  return first > 0 && first < max_sequence && count > 0;
}

/// Empty if no socket can have it, or if it needed no saying.
std::optional<membership> take_membership(byte_reader& body) {
  const auto member = membership::from_bits(body.take<std::uint16_t>());
  if (body.overran() || member == membership{} || may_talk(member, no_membership))
    return std::nullopt;
  return member;
}

bool take(byte_reader& body, sync_frame& sync) {
  body.take_into(std::as_writable_bytes(std::span{sync.key.remote.bytes}));
  body.take_into(std::as_writable_bytes(std::span{sync.key.local.bytes}));
  sync.key.traffic_class = body.take<std::uint8_t>();
  sync.epoch = body.take<std::uint64_t>();
  sync.peer_epoch = body.take<std::uint64_t>();
  sync.base = body.take<sequence>();
  sync.received = body.take<sequence>();
  while (!body.rest().empty())
    sync.congested_ports.push_back(body.take<std::uint16_t>());
  return sync.epoch != 0 && is_valid(sync.base, 1) && sync.key.local.is_unicast() &&
         sync.key.remote.is_unicast();
}

bool take(byte_reader& body, ack_frame& ack) {
  ack = {body.take<sequence>(), body.take<sequence>(), body.take<sequence>()};
  return true;
}

bool take(byte_reader& body, refusal_frame& refusal) {
  refusal = {body.take<sequence>(), body.take<std::uint32_t>(), body.take<refusal_reason>()};
  return is_valid(refusal.first, refusal.count) && refusal.reason >= refusal_reason::no_socket &&
         refusal.reason <= refusal_reason::partition;
}

bool take(byte_reader& body, congestion_frame& change) {
  change.port = body.take<std::uint16_t>();
  const auto state = body.take<std::uint8_t>();
  change.congested = state == 1;
  return state <= 1;
}

bool take(byte_reader& body, closed_frame& closed) {
  closed.port = body.take<std::uint16_t>();
  while (!body.rest().empty()) {
    const auto sender = body.take<socket_id>();
    closed.unread.emplace_back(sender, body.take<std::uint32_t>());
  }
  return true;
}

bool take(byte_reader& body, segment& numbers) {
  numbers.first = body.take<sequence>();
  if (numbers.kind != segment_kind::skip)
    numbers.flow = take_flow(body);
  numbers.count = numbers.kind == segment_kind::rewind ? 1 : body.take<std::uint32_t>();
  if (numbers.kind == segment_kind::datagrams) {
    numbers.records = body.rest();
    body.take_bytes(measure_payloads(numbers.records, numbers.count));
  }
  return is_valid(numbers.first, numbers.count);
}

template <class Frame>
result<> append(std::string_view name, Frame blank, connection_tag tag, byte_reader body,
                std::vector<tagged_frame>& out) {
  const bool valid = take(body, blank);
  if (!body.ended_cleanly())
    return malformed(fmt::format("{} frame whose length does not fit its contents", name));
  if (!valid)
    return malformed(fmt::format("{} frame with an impossible value", name));
  out.push_back({tag, std::move(blank)});
  return {};
}

} // namespace

void segment::drop_front(std::uint32_t skipped) {
  if (kind == segment_kind::datagrams)
    records = records.subspan(measure_payloads(records, skipped));
  first += skipped;
  count -= skipped;
}

result<std::size_t> frame_reader::read(const block& owner, byte_view input,
                                       std::vector<tagged_frame>& out) {
  std::size_t used = 0;
  while (input.size() - used >= frame_header_bytes) {
    byte_reader rest{input.subspan(used)};
    const auto type = rest.take<frame_type>();
    if (is_link_frame(type))
      break;
    const auto flags = rest.take<std::uint8_t>();
    const auto tag = rest.take<connection_tag>();
    const auto length = rest.take<std::uint32_t>();
    const bool has_payload = type == frame_type::data || type == frame_type::fragment;
    if (type < frame_type::sync || type > frame_type::closed ||
        flags > (has_payload ? frame_stops_flow | frame_has_membership : 0))
      return malformed(fmt::format("frame of unknown type {} with flags {}",
                                   static_cast<unsigned>(type), flags));
    if (static_cast<std::size_t>(tag) >= max_tags)
      return malformed("frame with a connection tag above the limit");
    if (length > max_frame_bytes - frame_header_bytes)
      return malformed(fmt::format("frame of {} bytes, which is above the limit", length));
    byte_reader body{rest.take_bytes(length)};
    if (rest.overran())
      break;
    const auto member = (flags & frame_has_membership) != 0 ? take_membership(body) : membership{};
    if (!member)
      return malformed("frame with an impossible membership");
    const auto before = out.size();
    if (auto done = read_frame(type, tag, owner, body, out); !done)
      return done.error();
    if (flags != 0 && out.size() > before) {
      auto& datagrams = std::get<segment>(out.back().content);
      datagrams.stops_flow = (flags & frame_stops_flow) != 0;
      datagrams.member = *member;
    }
    used += frame_header_bytes + length;
  }
  return used;
}

result<> frame_reader::read_frame(frame_type type, connection_tag tag, const block& owner,
                                  byte_reader body, std::vector<tagged_frame>& out) {
  if ((type == frame_type::data || type == frame_type::rewind) && partial_.contains(tag))
    return malformed("numbered frame between the fragments of a datagram");
  switch (type) {
  case frame_type::data:
    return append("data", segment{.owner = owner}, tag, body, out);
  case frame_type::fragment:
    return read_fragment(tag, body, out);
  case frame_type::skip:
    abandon(tag); // The sender may withdraw a datagram halfway through it.
    return append("skip", segment{.kind = segment_kind::skip}, tag, body, out);
  case frame_type::rewind:
    return append("rewind", segment{.kind = segment_kind::rewind}, tag, body, out);
  case frame_type::ack:
    return append("ack", ack_frame{}, tag, body, out);
  case frame_type::refusal:
    return append("refusal", refusal_frame{}, tag, body, out);
  case frame_type::congestion:
    return append("congestion", congestion_frame{}, tag, body, out);
  case frame_type::closed:
    return append("closed", closed_frame{}, tag, body, out);
  default:
    return append("sync", sync_frame{}, tag, body, out);
  }
}

result<> frame_reader::read_fragment(connection_tag tag, byte_reader body,
                                     std::vector<tagged_frame>& out) {
  const auto number = body.take<sequence>();
  const auto flow = take_flow(body);
  const auto total = body.take<std::uint32_t>();
  const auto offset = body.take<std::uint32_t>();
  if (body.overran() || !is_valid(number, 1) || offset >= total)
    return malformed("fragment with an impossible value");
  if (total > max_datagram_bytes)
    return malformed(fmt::format("datagram of {} bytes, which is above the limit", total));
  if (const std::size_t size = body.rest().size(), most = std::min(fragment_bytes, total - offset);
      size != most && (size == 0 || size > most || size % fragment_step_bytes != 0))
    return malformed("fragment of the wrong size");

  const auto [entry, is_new] = partial_.try_emplace(tag, partial_datagram{number, flow, total});
  auto& datagram = entry->second;
  if (datagram.number != number || datagram.flow != flow || datagram.total != total ||
      datagram.received != offset)
    return malformed("fragment that does not continue its datagram");
  if (is_new && reassembly_bytes_ + total <= max_reassembly_bytes) {
    datagram.storage = block{std::max(length_prefix_bytes + total, block::standard_bytes)};
    byte_writer{datagram.storage.bytes()}.put(total);
    reassembly_bytes_ += total;
  }
  if (datagram.storage)
    byte_writer{datagram.storage.bytes().subspan(length_prefix_bytes + offset)}.put(body.rest());
  datagram.received += static_cast<std::uint32_t>(body.rest().size());
  if (datagram.received < total)
    return {};

  segment whole{segment_kind::dropped, number, 1, flow, {}, datagram.storage};
  if (whole.owner) {
    whole.kind = segment_kind::datagrams;
    whole.records = whole.owner.bytes().first(length_prefix_bytes + total);
  }
  out.push_back({tag, std::move(whole)});
  abandon(tag);
  return {};
}

void frame_reader::abandon(connection_tag tag) {
  if (auto entry = partial_.extract(tag); entry && entry.mapped().storage)
    reassembly_bytes_ -= entry.mapped().total;
}

} // namespace rdsd
