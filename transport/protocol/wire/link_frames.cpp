#include "transport/protocol/wire/link_frames.hpp"

#include "api/base/codec.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

constexpr std::size_t max_body_bytes = 2048;
static_assert(20 + max_rails * 22 + max_links_per_peer * (9 + 34) + (max_classes + 1) * 2 <=
              max_body_bytes);

constexpr unsigned rail_up = 1;
constexpr unsigned rail_tcp = 2;
constexpr unsigned rail_rdma = 4;

std::uint8_t byte_of(std::size_t value) {
  return static_cast<std::uint8_t>(value);
}

void put(byte_writer& out, const ip_address& address) {
  out.put(std::as_bytes(std::span{address.bytes}));
}

void put(byte_writer& out, const open_frame& open) {
  out.put(open.ticket.serial).put(open.ticket.seen).put(byte_of(open.ticket.answers ? 1 : 0));
}

void put(byte_writer& /*out*/, const leave_frame& /*leave*/) {}

void put(byte_writer& out, const probe_frame& probe) {
  out.put(probe.serial);
}

void put(byte_writer& out, const echo_frame& echo) {
  out.put(echo.serial);
}

void put(byte_writer& out, const roster_frame& frame) {
  const auto& [rails, links, restrictions, marks] = frame.content;
  out.put(frame.serial).put(frame.token).put(byte_of(rails.size()));
  for (const auto& each : rails) {
    put(out, each.address);
    out.put(each.device)
        .put(byte_of((each.up ? rail_up : 0) | (each.tcp ? rail_tcp : 0) |
                     (each.rdma ? rail_rdma : 0)))
        .put(each.mode);
  }
  out.put(byte_of(links.size()));
  for (const auto& each : links)
    out.put(each.token).put(byte_of(each.confirmed ? 1 : 0));
  out.put(byte_of(restrictions.size()));
  for (const auto& [path, mode] : restrictions) {
    put(out, path.ends.local);
    put(out, path.ends.remote);
    out.put(path.transport).put(mode);
  }
  if (!marks.empty())
    out.put(byte_of(marks.size()));
  for (const auto& each : marks)
    out.put(each.tos).put(each.dscp);
}

void put(byte_writer& out, const drop_frame& drop) {
  out.put(byte_of(drop.dialed_by_sender ? 1 : 0)).put(drop.dial).put(drop.reason);
}

bool take(byte_reader& body, bool& flag) {
  const auto value = body.take<std::uint8_t>();
  flag = value == 1;
  return value <= 1;
}

bool take(byte_reader& body, ip_address& address) {
  body.take_into(std::as_writable_bytes(std::span{address.bytes}));
  return address.is_unicast();
}

bool take(byte_reader& body, link_mode& mode) {
  mode = body.take<link_mode>();
  return mode <= link_mode::disabled;
}

bool take(byte_reader& body, rail& each) {
  if (!take(body, each.address))
    return false;
  each.device = body.take<std::uint32_t>();
  const unsigned flags = body.take<std::uint8_t>();
  each.up = (flags & rail_up) != 0;
  each.tcp = (flags & rail_tcp) != 0;
  each.rdma = (flags & rail_rdma) != 0;
  return take(body, each.mode);
}

bool take(byte_reader& body, roster::vouched_link& each) {
  each.token = body.take<std::uint64_t>();
  return take(body, each.confirmed);
}

bool take(byte_reader& body, roster::restriction& each) {
  if (!take(body, each.path.ends.remote) || !take(body, each.path.ends.local))
    return false;
  each.path.transport = body.take<transport_kind>();
  return each.path.transport <= transport_kind::rdma && take(body, each.mode);
}

bool take(byte_reader& body, class_mark& each) {
  each = {body.take<std::uint8_t>(), body.take<std::uint8_t>()};
  return each.dscp != 0 && each.dscp <= max_dscp;
}

template <class Entry>
bool take_list(byte_reader& body, std::vector<Entry>& list, std::size_t most) {
  list.resize(body.take<std::uint8_t>());
  return list.size() <= most &&
         std::ranges::all_of(list, [&](Entry& each) { return take(body, each); });
}

bool take(byte_reader& body, open_frame& open) {
  auto& [serial, seen, answers] = open.ticket;
  serial = body.take<std::uint64_t>();
  seen = body.take<std::uint64_t>();
  return take(body, answers) && serial != 0;
}

bool take(byte_reader& /*body*/, leave_frame& /*leave*/) {
  return true;
}

bool take(byte_reader& body, probe_frame& probe) {
  probe.serial = body.take<std::uint64_t>();
  return probe.serial != 0;
}

bool take(byte_reader& body, echo_frame& echo) {
  echo.serial = body.take<std::uint64_t>();
  return true;
}

bool take(byte_reader& body, roster_frame& frame) {
  frame.serial = body.take<std::uint64_t>();
  frame.token = body.take<std::uint64_t>();
  auto& marks = frame.content.marks;
  return frame.token != 0 && take_list(body, frame.content.rails, max_rails) &&
         take_list(body, frame.content.links, max_links_per_peer) &&
         take_list(body, frame.content.restrictions, max_links_per_peer) &&
         (body.rest().empty() || (take_list(body, marks, max_classes + 1) && !marks.empty()));
}

bool take(byte_reader& body, drop_frame& drop) {
  const bool valid = take(body, drop.dialed_by_sender);
  drop.dial = body.take<std::uint64_t>();
  drop.reason = body.take<drop_reason>();
  return valid;
}

/// In the order of their types, which is that of `link_frame`.
std::array<link_frame, std::variant_size_v<link_frame>> blanks(connection_tag tag) {
  return {open_frame{tag}, leave_frame{tag}, probe_frame{},
          echo_frame{},    roster_frame{},   drop_frame{}};
}

connection_tag tag_of(const link_frame& content) {
  if (const auto* open = std::get_if<open_frame>(&content))
    return open->tag;
  const auto* leave = std::get_if<leave_frame>(&content);
  return leave != nullptr ? leave->tag : connection_tag{};
}

} // namespace

std::vector<std::byte> encode(const link_frame& content) {
  std::array<std::byte, frame_header_bytes + max_body_bytes> bytes;
  byte_writer body{std::span{bytes}.subspan(frame_header_bytes)};
  std::visit([&body](const auto& each) { put(body, each); }, content);
  byte_writer{bytes}
      .put(byte_of(static_cast<std::size_t>(frame_type::open) + content.index()))
      .put(std::uint8_t{0})
      .put(tag_of(content))
      .put(static_cast<std::uint32_t>(body.position() - &bytes[frame_header_bytes]));
  return {bytes.data(), body.position()};
}

result<std::optional<parsed_link_frame>> parse_link_frame(byte_view input) {
  constexpr std::array names{"open", "leave", "probe", "echo", "roster", "drop"};
  byte_reader rest{input};
  const auto type = rest.take<frame_type>();
  const auto flags = rest.take<std::uint8_t>();
  const auto tag = rest.take<connection_tag>();
  const auto length = rest.take<std::uint32_t>();
  if (rest.overran() || !is_link_frame(type))
    return std::optional<parsed_link_frame>{};
  const auto index = static_cast<std::size_t>(type) - static_cast<std::size_t>(frame_type::open);
  const auto malformed = [&](std::string_view how) {
    return failure{EPROTO, fmt::format("{} frame {}", names.at(index), how)};
  };
  auto content = std::move(blanks(tag).at(index));
  if (flags != 0 || tag != tag_of(content) || static_cast<std::size_t>(tag) >= max_tags ||
      length > max_body_bytes)
    return malformed("with an impossible header");
  byte_reader body{rest.take_bytes(length)};
  if (rest.overran())
    return std::optional<parsed_link_frame>{};
  if (!std::visit([&body](auto& each) { return take(body, each); }, content) && !body.overran())
    return malformed("with an impossible value");
  if (!body.ended_cleanly())
    return malformed("whose length does not fit its contents");
  return std::optional{parsed_link_frame{std::move(content), frame_header_bytes + length}};
}

} // namespace rdsd
