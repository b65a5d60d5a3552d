// What a node reads from another node after the hello: frames, and the fragments of an RDMA link.
#include "tests/fuzz/native_windows.hpp"
#include "tests/fuzz/packets.hpp"
#include "transport/protocol/wire/link_frames.hpp"
#include "transport/protocol/wire/payloads.hpp"
#include "transport/rdma/reassembler.hpp"

namespace rdsd::fuzz {
namespace {

enum class part : std::uint8_t { stream, rdma, count };

/// What a fragment frame has before its payload.
constexpr std::size_t fragment_fields_bytes = frame_header_bytes + 28;

void write_segment(frame_writer& out, const segment& numbers) {
  if (numbers.kind == segment_kind::rewind)
    return out.write_rewind(numbers.first, numbers.flow);
  if (numbers.kind != segment_kind::datagrams)
    return out.write_skip(numbers.first, numbers.count);
  require(numbers.records.data() >= numbers.owner.bytes().data() &&
              std::to_address(numbers.records.end()) <=
                  std::to_address(numbers.owner.bytes().end()),
          "a segment's payloads lie in its block");
  require(measure_payloads(numbers.records, numbers.count) == numbers.records.size(),
          "a segment holds exactly its count of payloads");
  payload_walker next{numbers.records};
  out.set_member(numbers.member);
  std::vector<queued_datagram> datagrams(numbers.count);
  for (auto& each : datagrams)
    each.payload = next();
  out.write_datagrams(numbers.first, numbers.flow, datagrams, nullptr, numbers.stops_flow);
}

std::string wire_form(const tagged_frame& each) {
  frame_writer out{each.tag, max_packet_bytes};
  std::visit(
      [&out]<class Frame>(const Frame& content) {
        if constexpr (std::is_same_v<Frame, sync_frame>) {
          auto mirrored = content;
          std::swap(mirrored.key.local, mirrored.key.remote);
          out.write(mirrored);
        } else if constexpr (std::is_same_v<Frame, segment>) {
          write_segment(out, content);
        } else {
          out.write(content);
        }
      },
      each.content);
  return flatten(std::move(out).finish_data());
}

/// One link's input, read as its actor reads it.
struct link_input {
  void add(std::string_view bytes) {
    if (!error.empty())
      return;
    const auto owner = block_with(unread.append(bytes));
    byte_view rest = owner.bytes();
    while (take_frames(owner, rest) && take_link_frame(rest)) {
    }
    unread.erase(0, unread.size() - rest.size());
    require(!error.empty() || unread.size() < max_frame_bytes, "a link holds at most one frame");
  }

  bool take_frames(const block& owner, byte_view& rest) {
    const auto before = frames.size();
    const auto used = reader.read(owner, rest, frames);
    for (const auto& each : std::span{frames}.subspan(before))
      transcript += wire_form(each);
    if (used)
      rest = rest.subspan(*used);
    else
      error = used.error().text;
    return error.empty();
  }

  bool take_link_frame(byte_view& rest) {
    const auto parsed = parse_link_frame(rest);
    if (!parsed)
      error = parsed.error().text;
    if (!parsed || !*parsed)
      return false;
    const auto& [content, size] = **parsed;
    const auto encoded = encode(content);
    const auto again = parse_link_frame(encoded);
    require(encoded.size() == size && again && *again, "a link frame can be written again");
    // Both ends of a restriction change places on each crossing.
    const auto twice = parse_link_frame(encode((*again)->content));
    require(twice && *twice && (*twice)->content == content, "a link frame survives a round trip");
    transcript += text_of(encoded);
    if (const auto* leave = std::get_if<leave_frame>(&content))
      reader.abandon(leave->tag);
    rest = rest.subspan(size);
    return true;
  }

  bool agrees_with(const link_input& other) const {
    return transcript == other.transcript && error == other.error &&
           (!error.empty() || unread == other.unread);
  }

  frame_reader reader;
  std::string unread;
  std::vector<tagged_frame> frames;
  /// All frames, written again.
  std::string transcript;
  std::string error;
};

/// Reads one frame at a time, and compares what comes out with the bytes that went in.
link_input read_frame_by_frame(std::string_view stream) {
  link_input link;
  std::map<connection_tag, std::string> gathered;
  while (!stream.empty() && link.error.empty()) {
    byte_reader header{bytes_of(stream)};
    const auto type = header.take<frame_type>();
    const bool is_marked = (header.take<std::uint8_t>() & frame_has_membership) != 0;
    const auto tag = header.take<connection_tag>();
    const auto bytes = stream.substr(0, frame_header_bytes + header.take<std::uint32_t>());
    stream.remove_prefix(bytes.size());
    const auto before = link.transcript.size();
    link.add(bytes);
    if (!link.error.empty() || !link.unread.empty())
      break;
    if (type == frame_type::skip || type == frame_type::leave)
      gathered.erase(tag);
    if (type != frame_type::fragment) {
      require(type == frame_type::roster || link.transcript.substr(before) == bytes,
              "a frame is written again as it came");
      continue;
    }
    gathered[tag] += bytes.substr(fragment_fields_bytes + (is_marked ? sizeof(membership) : 0));
    if (link.transcript.size() == before)
      continue;
    const auto& whole = std::get<segment>(link.frames.back().content);
    require(whole.kind == segment_kind::dropped ||
                text_of(payload_walker{whole.records}()) == gathered[tag],
            "a datagram is its fragments, in order");
    gathered.erase(tag);
  }
  return link;
}

bool run_stream(script& input) {
  choices cuts{input.piece()};
  choices local{input.piece()};
  const auto stream = input.rest();
  const auto reference = read_frame_by_frame(stream);
  link_input link;
  for (const auto each : cuts.cut(stream))
    link.add(each);
  require(link.agrees_with(reference), "a stream reads the same however it is cut");
  return feed_windows(std::move(link.frames), local) && link.error.empty() && link.unread.empty();
}

/// No fuzzer finds a CRC-32 by itself.
void repair_checksum(std::span<std::byte> fragment) {
  constexpr std::size_t covered = rdma::fragment_header_bytes - sizeof(std::uint32_t);
  std::uint32_t crc = UINT32_MAX;
  for (const auto each : fragment.first(covered)) {
    crc ^= std::to_integer<std::uint32_t>(each);
    for (int bit = 0; bit < 8; ++bit)
      crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
  }
  byte_writer{fragment.subspan(covered)}.put(~crc);
}

bool run_rdma(script& input) {
  rdma::reassembler reassembler{1U + input.take<std::uint16_t>()};
  std::array<std::string, 2> gathered;
  while (!input.is_over()) {
    const auto damaged_bit = input.take<std::uint8_t>();
    auto fragment = exact_copy(input.piece());
    if (fragment.size() >= rdma::fragment_header_bytes)
      repair_checksum(fragment);
    const auto header = rdma::parse_fragment_header(fragment);
    if (!header)
      return false;
    std::array<std::byte, rdma::fragment_header_bytes> written{};
    encode(*header, written);
    const auto again = rdma::parse_fragment_header(written);
    require(again && *again == *header, "a fragment's header survives a round trip");
    written.at(damaged_bit / 8U % written.size()) ^= std::byte{1} << damaged_bit % 8;
    require(!rdma::parse_fragment_header(written), "a header with a flipped bit is turned away");

    const auto payload = byte_view{fragment}.subspan(rdma::fragment_header_bytes);
    const auto added = reassembler.add(*header, payload);
    if (!added)
      return false;
    auto& strand = gathered.at(static_cast<std::size_t>(header->strand)).append(text_of(payload));
    require(strand.size() <= max_packet_bytes, "a packet is within its limit");
    require(added->has_value() == (!header->only_grants() && strand.size() == header->packet_bytes),
            "a packet is complete with its last byte");
    if (*added)
      require(text_of((*added)->bytes) == std::exchange(strand, {}),
              "a packet is its strand's fragments, in order");
  }
  return true;
}

ip_address host(std::uint8_t number) {
  return ip_address::from(in_addr{htonl(0x0a000000U + number)});
}

/// A sync, and then what `write` writes.
template <class Write>
std::string after_sync(std::uint64_t epoch, Write write) {
  frame_writer out{connection_tag{3}, max_packet_bytes};
  out.write(sync_frame{{host(1), host(2)}, epoch, 1, 1, 0, {6000}});
  write(out);
  return flatten(std::move(out).finish_data());
}

void write_small_frames(frame_writer& out) {
  const std::array<queued_datagram, 3> some{{{bytes_of("one")}, {}, {bytes_of("three")}}};
  const flow_name flow{socket_id{7}, 5000, 4000};
  out.write_datagrams(1, flow, some, nullptr, false);
  out.write_datagrams(4, {socket_id{8}, 5001, 4001}, some, nullptr, true);
  out.write_skip(7, 2);
  out.write(ack_frame{1, 1, 6});
  out.write_rewind(9, flow);
  out.write(refusal_frame{2, 1, refusal_reason::busy});
  out.write_datagrams(9, flow, some, nullptr, false);
  out.write(congestion_frame{5000, true});
  out.write(refusal_frame{3, 2, refusal_reason::no_socket});
  out.write_datagrams(12, {socket_id{8}, 5001, ping_port}, some, nullptr, false);
  out.write(congestion_frame{5000, false});
  out.write(closed_frame{4000, {{socket_id{1}, 2}}});
  out.write(ack_frame{5, 12, 0});
}

void write_large_datagram(frame_writer& out) {
  static const auto payload = "first" + std::string(fragment_bytes, '\0') + "last";
  for (std::uint32_t offset = 0; offset < payload.size();)
    offset = out.write_fragment(1, {socket_id{7}, 5000, 4000}, bytes_of(payload), offset, nullptr,
                                false);
}

void write_partitioned(frame_writer& out) {
  out.set_member({7, true});
  write_large_datagram(out);
  out.write(refusal_frame{1, 1, refusal_reason::partition});
  write_small_frames(out);
}

void write_short_fragments(frame_writer& out) {
  out.shorten_fragments(8 * fragment_step_bytes);
  write_large_datagram(out);
}

std::string link_frames() {
  const roster told{
      {{.address = host(1), .device = 2}}, {{9, true}}, {{{{host(1), host(2)}}}}, {{8, 46}}};
  std::string bytes;
  for (const auto& each : std::initializer_list<link_frame>{
           roster_frame{1, 5, told}, open_frame{connection_tag{3}, {1, 0, false}}, probe_frame{1},
           echo_frame{1}, drop_frame{true, 4}, leave_frame{connection_tag{3}}})
    bytes += text_of(encode(each));
  return bytes;
}

seed rdma_seed(std::uint32_t fragment_payload, std::uint32_t packet_bytes) {
  seed made;
  made.put(part::rdma, static_cast<std::uint16_t>(fragment_payload - 1));
  const auto add = [&made](const rdma::fragment_header& header, std::size_t size) {
    std::string fragment(rdma::fragment_header_bytes + size, '\0');
    encode(header, std::as_writable_bytes(std::span{fragment}));
    made.put(std::uint8_t{0}).piece(fragment);
  };
  for (std::uint32_t offset = 0, number = 0; offset < packet_bytes; offset += fragment_payload) {
    add({.packet_bytes = packet_bytes, .offset = offset},
        std::min(fragment_payload, packet_bytes - offset));
    add({.strand = rdma::strand::control, .packet_number = number++, .packet_bytes = 4}, 4);
  }
  add({.credits = 3}, 0);
  return made;
}

} // namespace

bool run(script& input) {
  return input.pick<part>() == part::stream ? run_stream(input) : run_rdma(input);
}

std::vector<seed> seeds() {
  const auto small = after_sync(1, write_small_frames);
  std::vector<seed> all{rdma_seed(8, 20), rdma_seed(65536, 140000)};
  for (const auto& stream : {small, after_sync(1, write_large_datagram), link_frames(),
                             after_sync(1, write_partitioned), after_sync(1, write_short_fragments),
                             small + link_frames() + after_sync(2, [](frame_writer& /*out*/) {})})
    for (const auto* local : {"\x04", "\x05\x0d\x04\x0c\x15"})
      all.push_back(seed{}.put(part::stream).piece("\x06\x30").piece(local).rest(stream));
  // A datagram is numbered, its deadline passes, and a new link comes up.
  const auto sync = after_sync(1, [](frame_writer& /*out*/) {});
  all.push_back(seed{}
                    .put(part::stream)
                    .piece("\x06")
                    .piece("\x04\x06\x04\x04\x09\x04\x09\x04\x02")
                    .rest(sync + sync + sync + sync));
  return all;
}

} // namespace rdsd::fuzz
