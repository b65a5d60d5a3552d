// What a node reads from Linux's own RDS, on TCP and on RDMA.
#include "tests/fuzz/packets.hpp"
#include "transport/protocol/kernel/duplicate_filter.hpp"
#include "transport/protocol/kernel/inbox.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/protocol/wire/payloads.hpp"
#include "transport/rdma/kernel_fragments.hpp"

namespace rdsd::fuzz {
namespace {

using kernel::header_bytes;

enum class part : std::uint8_t { stream, rdma, count };

struct message {
  sequence number = 0;
  flow_name flow;
  bool retransmitted = false;
  std::uint32_t generation = 0;
  std::string payload;

  friend bool operator==(const message&, const message&) = default;
};

/// What a stream amounts to, however its messages were grouped into runs.
struct meaning {
  void add(const kernel::input& arrived) {
    for (const auto& [numbers, retransmitted, generation] : arrived.runs) {
      require(measure_payloads(numbers.records, numbers.count) == numbers.records.size(),
              "a run holds exactly its count of payloads");
      payload_walker next{numbers.records};
      for (std::uint32_t i = 0; i < numbers.count; ++i)
        messages.push_back({numbers.first + i, numbers.flow, retransmitted, generation,
                            std::string{text_of(next())}});
    }
    if (arrived.congested_ports)
      congested_ports = arrived.congested_ports;
    wants_ack = wants_ack || arrived.wants_ack;
  }

  void add(const kernel::header& front, std::string_view payload) {
    if (front.flags != kernel::flag_map) {
      const bool is_handshake = front.is_probe() || front.answers_probe();
      messages.push_back({front.number,
                          {socket_id{}, front.source_port, front.destination_port},
                          (front.flags & kernel::flag_retransmitted) != 0,
                          is_handshake ? front.generation() : 0,
                          std::string{payload}});
      wants_ack = wants_ack || (front.flags & kernel::flag_ack_required) != 0;
    } else if (payload.size() == kernel::map_bytes) {
      congested_ports.emplace();
      for (auto at = payload.find_first_not_of('\0'); at != std::string_view::npos;
           at = payload.find_first_not_of('\0', at + 1))
        for (unsigned bit = 0; bit < 8; ++bit)
          if ((static_cast<unsigned char>(payload[at]) >> bit & 1) != 0)
            congested_ports->push_back(static_cast<std::uint16_t>(at * 8 + bit));
    }
  }

  friend bool operator==(const meaning&, const meaning&) = default;

  std::vector<message> messages;
  std::optional<std::vector<std::uint16_t>> congested_ports;
  bool wants_ack = false;
};

std::string wire_form(const kernel::header& front, std::string_view payload = {}) {
  std::array<std::byte, header_bytes> bytes{};
  front.write(bytes);
  return std::string{text_of(bytes)}.append(payload);
}

/// Shows `take` each whole message up to the first impossible one, without the product's reader.
template <class Take>
void for_each_message(std::string_view stream, Take take) {
  while (stream.size() >= header_bytes) {
    const auto front = kernel::header::from(bytes_of(stream).first<header_bytes>());
    require(kernel::header::from(bytes_of(wire_form(front)).first<header_bytes>()) == front,
            "a header survives a round trip");
    const bool has_number = front.number != 0 && front.number >> 63 == 0;
    if (front.length >
            std::min<std::size_t>(kernel::max_message_bytes, stream.size() - header_bytes) ||
        (front.flags != kernel::flag_map && !has_number))
      return;
    take(front, stream.substr(header_bytes, front.length));
    stream.remove_prefix(header_bytes + front.length);
  }
}

/// The duplicate filter and the inbox of one connection, and the sockets behind them.
class intake_rig {
public:
  explicit intake_rig(choices& local) : local_(local) {
    for (sequence i = 0, ranges = local.below(4); i < ranges; ++i) {
      filter_.recall(0, 2 + 4 * i, 2);
      recalled_.insert({2 + 4 * i, 3 + 4 * i});
    }
  }

  void take(const kernel::run& arrived) {
    if (filter_.notice_restart(arrived)) {
      ++epoch_;
      highest_ = 0;
      recalled_.clear();
    }
    std::vector<segment> fresh;
    auto accounted = filter_.admit(arrived, fresh);
    for (auto& each : fresh) {
      accounted += each.count;
      for (auto number = each.first; number < each.first + each.count; ++number) {
        require(std::exchange(highest_, number) < number && !recalled_.contains(number),
                "no number is admitted twice");
        waiting_[each.flow.destination_port].emplace_back(epoch_, number);
      }
      require(inbox_.accept(epoch_, std::move(each)), "the inbox has room below its limit");
    }
    require(accounted == arrived.messages.count, "a message is either new or a duplicate");
    hand_out();
    constexpr std::array endings{intake::complete, intake::full, intake::closed, intake::no_socket};
    if (!out_.empty() && local_.below(4) != 0)
      answer(endings.at(local_.below(endings.size())), local_.below(4));
    if (local_.below(4) == 0)
      inbox_.on_cleared(arrived.messages.flow.destination_port);
  }

  void finish() {
    for (const auto& [port, numbers] : waiting_)
      inbox_.on_cleared(port);
    for (hand_out(); !out_.empty(); hand_out())
      answer(intake::complete, 0);
    for (const auto& [port, numbers] : waiting_)
      require(numbers.empty(), "every new message reaches its port");
    require(inbox_.is_empty() && !inbox_.wants_pause() && !inbox_.oldest(epoch_),
            "an inbox that has delivered all holds nothing");
  }

private:
  void hand_out() {
    while (auto batch = inbox_.next_batch())
      out_.push_back(std::move(*batch));
  }

  void answer(intake ending, std::uint64_t most) {
    auto [port, epoch, segments] = std::move(out_.front());
    out_.pop_front();
    require(inbox_.oldest(epoch).value_or(UINT64_MAX) <= segments.front().first,
            "nothing counts as delivered before it is");
    auto& due = waiting_[port];
    auto left = ending == intake::complete || ending == intake::no_socket ? UINT64_MAX : most;
    const auto accepted = ending == intake::no_socket ? 0 : left;
    for (const auto& each : segments) {
      require(measure_payloads(each.records, each.count) <= each.records.size(),
              "a socket is given whole payloads");
      for (std::uint32_t i = 0; i < each.count && left != 0; ++i, --left) {
        require(!due.empty() && due.front() == std::pair{epoch, each.first + i},
                "a port gets each message once, in order");
        due.pop_front();
      }
    }
    inbox_.on_verdict(port, std::move(segments), accepted, ending);
  }

  choices& local_;
  kernel::duplicate_filter filter_;
  kernel::inbox inbox_;
  std::uint64_t epoch_ = 1;
  sequence highest_ = 0;
  std::set<sequence> recalled_;
  /// Epochs and numbers, by port.
  std::map<std::uint16_t, std::deque<std::pair<std::uint64_t, sequence>>> waiting_;
  std::deque<kernel::inbox::batch> out_;
};

/// Sends the messages of `stream` as a node would on RDMA, and reads them back.
void check_cutting(std::string_view stream) {
  meaning sent;
  rdma::frame_cutter cutter;
  for_each_message(stream, [&](kernel::header front, std::string_view payload) {
    front.checksum = 0;
    if (!front.is_bare_ack())
      sent.add(front, payload);
    cutter.enqueue(packet::of_control(bytes_of(wire_form(front, payload))));
  });
  rdma::frame_joiner joiner;
  kernel::reader reader;
  kernel::input arrived;
  for (std::array<std::byte, rdma::kernel_frame_bytes> frame{}; !cutter.is_empty();) {
    const auto joined = joiner.take(std::span{frame}.first(cutter.cut(frame).size));
    require(joined && reader.read(joined->stream, arrived), "a node's own RDMA frames are valid");
  }
  meaning received;
  received.add(arrived);
  require(received == sent, "messages survive being cut into RDMA frames");
}

/// `parts` are the stream as it arrives.
bool read_stream(const std::vector<std::string_view>& parts, std::string_view stream,
                 choices& local) {
  meaning expected;
  for_each_message(stream, [&](const auto& front, auto payload) { expected.add(front, payload); });
  meaning found;
  kernel::reader reader;
  intake_rig rig{local};
  const bool valid = std::ranges::all_of(parts, [&](std::string_view each) {
    kernel::input arrived;
    const auto read = reader.read(exact_copy(each), arrived);
    found.add(arrived);
    for (const auto& messages : arrived.runs)
      rig.take(messages);
    return static_cast<bool>(read);
  });
  require(found == expected, "a stream reads as its messages, however it is cut");
  rig.finish();
  return valid;
}

bool run_stream(script& input, choices& local) {
  choices cuts{input.piece()};
  const auto stream = input.rest();
  check_cutting(stream);
  const auto parts = cuts.below(2) == 0 ? cuts.cut(stream) : std::vector<std::string_view>{stream};
  return read_stream(parts, stream, local) && kernel::opens_link(bytes_of(stream)) == true;
}

bool run_rdma(script& input, choices& local) {
  rdma::frame_joiner joiner;
  std::deque<std::string> pieces;
  std::string stream;
  bool valid = true;
  while (valid && !input.is_over()) {
    const auto frame = exact_copy(input.piece());
    const auto joined = joiner.take(frame);
    valid = static_cast<bool>(joined);
    if (valid)
      stream += pieces.emplace_back(text_of(joined->stream));
    require(!valid || joined->stream.size() <= rdma::kernel_frame_bytes,
            "an RDMA frame adds at most one fragment");
  }
  return read_stream({pieces.begin(), pieces.end()}, stream, local) && valid;
}

std::string conversation(std::size_t large_bytes) {
  static const auto large = "first" + std::string(140'000, '\0');
  const std::array<queued_datagram, 2> some{{{bytes_of("one")}, {}}};
  kernel::writer out{{}, 1, 0};
  out.write_probe(0);
  out.write_datagrams(1, {socket_id{}, 5000, 4000}, some, nullptr, false);
  out.write_fragment(3, {socket_id{}, 5000, 4001}, bytes_of(large).first(large_bytes), 0, nullptr,
                     false);
  out.require_ack();
  out.write_ping(3, 5000);
  auto stream = flatten(std::move(out).finish());
  // Linux numbers without gaps, repeats after a reconnect, and names its generation.
  for (const std::uint8_t flags : {std::uint8_t{0}, kernel::flag_retransmitted})
    for (sequence number = 8; number < 11U + flags / 2; ++number)
      stream += wire_form({number, 0, 2, 5000, 4000, flags}, "hi");
  for (const int generation : {1, 2})
    stream +=
        wire_form({.number = 20,
                   .source_port = kernel::probe_port,
                   .extensions = {5, 0, 1, 6, 0, 0, 0, static_cast<std::uint8_t>(generation)}});
  return stream + flatten(kernel::writer::map_of({4000, 65535}, 0));
}

seed rdma_seed(const std::string& stream) {
  rdma::frame_cutter cutter;
  cutter.enqueue(packet::of_control(bytes_of(stream)));
  cutter.repeat_ack();
  seed made;
  made.put(part::rdma).piece("\x01\x02\x03");
  bool has_checksum = false;
  for (std::array<std::byte, rdma::kernel_frame_bytes> frame{}; !cutter.is_empty();) {
    const auto bytes = std::span{frame}.first(cutter.cut(frame).size);
    // A header without a checksum stays valid when it is mutated.
    auto front = kernel::header::from(bytes.first<header_bytes>());
    front.checksum = std::exchange(has_checksum, true) ? std::uint16_t{0} : front.checksum;
    made.piece(wire_form(front, text_of(bytes.subspan(header_bytes))));
  }
  return made;
}

} // namespace

bool run(script& input) {
  const auto which = input.pick<part>();
  choices local{input.piece()};
  return which == part::stream ? run_stream(input, local) : run_rdma(input, local);
}

std::vector<seed> seeds() {
  std::vector<seed> all{rdma_seed(conversation(5)), rdma_seed(conversation(9000))};
  const auto add = [&all](const char* local, const char* cuts, std::string_view stream) {
    all.push_back(seed{}.put(part::stream).piece(local).piece(cuts).rest(stream));
  };
  add("\x04", "\x01", conversation(140'000));
  add("\x04", "\x20\xf0", conversation(5));
  add("\x03\x01\x01\x02\x05", "\x01", conversation(5));
  add("\x01", "\x02", wire_form({1, 0, 2, 5000, 4000}, "hi") + wire_form({2, 0, 0, 5000, 4000}));
  return all;
}

} // namespace rdsd::fuzz
