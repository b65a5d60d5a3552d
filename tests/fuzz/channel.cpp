// All that a node reads from a channel, whose client may scribble on it between any two calls.
#include "api/channel/client/receive_queue.hpp"
#include "api/channel/client/send_queue.hpp"
#include "api/channel/node/arrival_signal.hpp"
#include "api/channel/node/idle_pages.hpp"
#include "api/channel/node/receive_writer.hpp"
#include "api/channel/node/send_reader.hpp"
#include "api/channel/notices.hpp"
#include "tests/fuzz/packets.hpp"
#include "tests/fuzz/scribble.hpp"

#include <sys/mman.h>

namespace rdsd::fuzz {
namespace {

enum class step : std::uint8_t {
  // The client's.
  scribble,
  send,
  cancel,
  receive,
  // The node's.
  collect,
  transmit,
  acknowledge,
  reconnect,
  refuse,
  expire,
  congest,
  deliver,
  inspect,
  take_over,
  trim,
  strip,
  count,
};

/// AddressSanitizer knows nothing of mapped memory, so this has nothing mapped behind it for as far
/// as an offset and a length can reach.
class guarded_channel {
public:
  guarded_channel() {
    auto made = channel::mapping::create();
    require(made && reserved_ != MAP_FAILED &&
                mmap(reserved_, channel::channel_bytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED, made->second.get(), 0) == reserved_,
            "a channel can be mapped");
  }
  guarded_channel(const guarded_channel&) = delete;
  guarded_channel& operator=(const guarded_channel&) = delete;
  ~guarded_channel() { munmap(reserved_ + channel::channel_bytes, guard_bytes); }

  const channel::mapping& memory() const { return memory_; }

private:
  static constexpr std::size_t guard_bytes = std::size_t{8} << 30;

  std::byte* reserved_ =
      static_cast<std::byte*>(mmap(nullptr, channel::channel_bytes + guard_bytes, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  channel::mapping memory_{reserved_};
};

/// Reads records as the actors' source does.
class checked_source final : public datagram_source {
public:
  explicit checked_source(channel::area sent) : sent_(sent) {}

  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) {
      channel::checked_record record;
      if (!record.read(sent_, from.offset))
        return i;
      require(std::uint64_t{record.payload_offset()} + record.header.length <= channel::area_bytes,
              "a checked record lies within the send area");
      from = {from.index + 1, record.end()};
      out[i] = {
          {sent_.at(record.payload_offset()), record.header.length}, from, record.terms(sent_)};
    }
    return out.size();
  }

private:
  channel::area sent_;
};

/// Sizes from nothing to more than a fragment, with a content that tells them apart.
std::string_view payload_for(std::uint8_t choice) {
  static const auto pattern = [] {
    std::string bytes(fragment_bytes + 512, '\0');
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<char>(i % 251);
    return bytes;
  }();
  const std::size_t size = choice == 255  ? fragment_bytes + 1
                           : choice < 240 ? choice
                                          : choice * 70U;
  return std::string_view{pattern}.substr(choice, size);
}

endpoint destination_for(std::uint32_t choice) {
  return {ip_address::from(in_addr{htonl(0x0a000002)}), static_cast<std::uint16_t>(5000 + choice)};
}

/// What the node keeps of a socket. A new daemon starts with a new one.
struct node_side {
  /// The gate answers whatever `verdict` is by then.
  node_side(const channel::mapping& memory, const channel::grant& verdict)
      : reader(memory), writer(memory,
                               [&verdict](channel::extent pages, bool, bool) {
                                 require(pages.end() <= channel::area_bytes,
                                         "a chunk lies within the receive area");
                                 return verdict;
                               }),
        signal(memory.state().receive, [] {}) {}

  channel::send_reader reader;
  channel::receive_writer writer;
  channel::arrival_signal signal;
  /// The first slot's flow goes through this, to a peer that reads with `peer`.
  send_window window;
  frame_reader peer;
  std::optional<std::uint32_t> offered;
};

class channel_rig {
public:
  explicit channel_rig(script& input) : input_(input) { channel::prepare_locks(state_); }

  /// Fails where the node would drop the socket.
  bool take(step next) {
    const bool valid = next < step::collect ? act_as_client(next) : act_as_node(next);
    require(valid || has_scribbled_, "an honest client is never dropped");
    if (!valid)
      return false;
    node_->reader.announce(next == step::inspect);
    check_bounds();
    return true;
  }

private:
  static constexpr flow_name remote_flow{socket_id{1}, 4000, 5000};

  bool act_as_client(step next) {
    if (next == step::scribble) {
      has_scribbled_ = true;
      scribble(memory_, input_);
      return true;
    }
    const auto first = input_.take<std::uint8_t>();
    const auto second = input_.take<std::uint8_t>();
    if (has_scribbled_ || has_closed_) // The library trusts its own memory.
      return true;
    if (next == step::cancel)
      sending_.cancel(destination_for(first % 3U));
    else if (next == step::send)
      send(first, payload_for(second));
    else
      receiving_.try_receive(1U + first, [this](const channel::arrival& datagram) {
        require(!unread_.empty() && text_of(datagram.payload) == unread_.front(),
                "a client receives what was delivered, in order");
        unread_.pop_front();
        return true;
      });
    return true;
  }

  void send(std::uint8_t manner, std::string_view payload) {
    const iovec whole{const_cast<char*>(payload.data()), payload.size()};
    channel::contents datagram{{&whole, 1}, static_cast<std::uint32_t>(payload.size())};
    datagram.cookie = manner & 4U;
    datagram.terms.stops_flow = (manner & 8U) != 0;
    if ((manner & 16U) != 0)
      datagram.terms.deadline = send_terms::time_point{std::chrono::seconds{manner / 32}};
    const auto to = destination_for(manner % 4U % 3U);
    if (sending_.try_send(to, datagram, true) == channel::admission::accepted)
      unresolved_[to].push_back(payload);
  }

  bool act_as_node(step next) {
    const auto choice = input_.take<std::uint8_t>();
    auto& reader = node_->reader;
    switch (next) {
    case step::collect:
      return collect(choice % 2 != 0);
    case step::transmit:
      return transmit();
    case step::acknowledge:
      return node_->window.on_ack(node_->window.highest_sent() -
                                  std::min<sequence>(choice, node_->window.highest_sent())) &&
             report_outcomes();
    case step::reconnect:
      node_->peer = {};
      return static_cast<bool>(node_->window.resume(0));
    case step::deliver:
      return deliver(choice, input_.take<std::uint8_t>());
    case step::inspect:
      return inspect(choice);
    case step::take_over:
      return take_over();
    case step::trim:
      return trim(choice);
    case step::strip:
      return strip();
    default:
      break;
    }
    if (reader.slot_count() == 0)
      return true;
    const auto slot = std::min(choice % 4U, reader.slot_count() - 1);
    const auto flow = reader.flow(slot);
    if (next == step::congest) {
      reader.set_congested(slot, choice / 4 % 2 != 0);
      reader.post(channel::notice_kind::peer_down, flow.destination);
      return true;
    }
    if (slot == 0 && node_->offered)
      return true;
    if (next == step::refuse)
      return settle(slot, {outcome::refused_no_socket, std::min(choice / 4U, flow.outstanding())});
    auto later = send_terms{}.deadline;
    const auto end = flow.cancel ? *flow.cancel : reader.expired(slot, now(choice / 32), later);
    return settle(slot, {outcome::refused_deadline, end.index - flow.start.index});
  }

  static send_terms::time_point now(int seconds) {
    return send_terms::time_point{std::chrono::seconds{seconds}};
  }

  bool collect(bool thorough) {
    std::vector<channel::flow_change> changes;
    const auto collected = node_->reader.collect(thorough, changes);
    for (const auto& each : changes)
      require(each.slot < node_->reader.slot_count(), "a change names a slot that the node has");
    return static_cast<bool>(collected);
  }

  bool transmit() {
    auto& [reader, writer, signal, window, peer, offered] = *node_;
    if (reader.slot_count() == 0)
      return true;
    const auto& flow = reader.flow(0);
    if (!offered)
      window.open(remote_flow, flow_id{}, source_);
    const bool is_idle = offered.value_or(flow.start.index) == flow.start.index;
    window.offer(remote_flow, is_idle ? std::optional{flow.start} : std::nullopt, flow.end.index);
    offered = flow.end.index;
    if (window.has_output())
      send_packet(window, peer);
    return report_outcomes();
  }

  bool report_outcomes() {
    node_->window.changes().clear();
    return std::ranges::all_of(std::exchange(node_->window.outcomes(), {}), [this](auto& each) {
      return each.settled && settle(0, *each.settled);
    });
  }

  bool settle(std::uint32_t slot, const settlement& done) {
    const auto flow = node_->reader.flow(slot);
    std::array<queued_datagram, 1> next{{{.after = flow.start}}};
    for (std::uint32_t i = 0; i < done.count && !has_scribbled_; ++i) {
      auto& due = unresolved_[flow.destination];
      require(!due.empty() && source_->read(next[0].after, next) == 1 &&
                  text_of(next[0].payload) == due.front(),
              "the node reads what was sent, in order");
      due.pop_front();
    }
    if (done.count == 0)
      return true;
    return static_cast<bool>(
        done.result == outcome::acknowledged
            ? node_->reader.acknowledge(slot, done.count, done.payload_bytes, done.end)
            : node_->reader.conclude(slot, done.count, done.result));
  }

  bool deliver(std::uint8_t manner, std::uint8_t size) {
    auto& writer = node_->writer;
    if (has_closed_)
      return true;
    if (!writer.refresh())
      return false;
    if (manner >= 224)
      writer.allow_overrun();
    writer.set_origin({socket_id{manner / 4U % 2}, destination_for(0).address, 5000});
    const auto payload = payload_for(size);
    const auto taken = writer.append(1U + manner % 4U, [payload] { return bytes_of(payload); });
    unread_.insert(unread_.end(), taken, payload);
    if (writer.publish() && !node_->signal.announce())
      node_->signal.catch_up();
    return true;
  }

  bool inspect(std::uint8_t most) {
    auto& writer = node_->writer;
    if (writer.is_stalled())
      writer.try_again();
    if (!writer.refresh())
      return false;
    require(!writer.has_drained(), "a refresh clears a port that has drained");
    const auto listed = writer.list_unread(most).size();
    std::size_t counted = 0;
    for (const auto& [sender, count] : writer.unread_by_sender())
      counted += count;
    require(listed <= most && counted <= writer.unread_count(), "only what is unread is listed");
    require(has_scribbled_ || (counted == unread_.size() &&
                               listed == std::min<std::size_t>(most, unread_.size())),
            "all that an honest client has not read is listed");
    return true;
  }

  /// What the node does for a user who is short of memory.
  bool trim(std::uint8_t manner) {
    verdict_ = static_cast<channel::grant>(manner % 3U);
    node_->reader.hold_back((manner & 4U) != 0);
    node_->writer.ring_when_read((manner & 8U) != 0);
    if (!node_->writer.refresh())
      return false;
    node_->writer.trim();
    node_->reader.wipe();
    return true;
  }

  /// The client has gone. What it sent must outlast that, and a new daemon.
  bool strip() {
    if (!collect(true))
      return false;
    has_closed_ = true;
    unread_.clear();
    channel::strip_closed(memory_, node_->reader);
    return take_over();
  }

  bool take_over() {
    const auto tail = node_->writer.tail();
    channel::post_absence(state_); // As the keeper does.
    node_.emplace(memory_, verdict_);
    node_->reader.take_over();
    if (!collect(true) || !node_->writer.take_over(tail))
      return false;
    node_->signal.take_over();
    return true;
  }

  void check_bounds() {
    auto& reader = node_->reader;
    std::uint64_t outstanding = 0;
    if (reader.slot_count() <= 64 || input_.is_over()) { // There may be thousands.
      for (std::uint32_t slot = 0; slot < reader.slot_count(); ++slot) {
        const auto& flow = reader.flow(slot);
        outstanding += flow.outstanding();
        require(!flow.cancel || flow.cancel->index - flow.start.index <= flow.outstanding(),
                "a cancel covers only what is outstanding");
      }
      require(outstanding == reader.outstanding(), "the node counts what is outstanding");
    }
    require(reader.outstanding() <= channel::send_reader::max_outstanding &&
                reader.slot_count() <= channel::max_flows,
            "a client's flows are bounded");
    for (const auto size : {state_.send_buffer_bytes(), state_.receive_buffer_bytes()})
      require(size >= channel::min_compatible_buffer_bytes && size <= channel::max_buffer_bytes,
              "buffer sizes are within their limits");
  }

  script& input_;
  guarded_channel channel_;
  const channel::mapping& memory_ = channel_.memory();
  channel::header& state_ = memory_.state();
  silent_line line_;
  channel::send_queue sending_{memory_, line_};
  channel::receive_queue receiving_{memory_, line_};
  std::shared_ptr<checked_source> source_ = std::make_shared<checked_source>(memory_.send_area());
  channel::grant verdict_ = channel::grant::given;
  std::optional<node_side> node_{std::in_place, memory_, verdict_};
  /// These two hold until the first scribble.
  std::map<endpoint, std::deque<std::string_view>> unresolved_;
  std::deque<std::string_view> unread_;
  bool has_scribbled_ = false;
  bool has_closed_ = false;
};

/// Traffic both ways, with the scribble `field` at the place `when`.
seed story(std::uint8_t field, int when, std::uint8_t size) {
  seed made;
  const auto add = [&made](step next, auto... values) {
    made.put(next, static_cast<std::uint8_t>(values)...);
  };
  const auto pass = [&] {
    if (when-- != 0)
      return;
    add(step::scribble);
    put_scribble(made, field);
  };
  for (const int manner : {0, 4, 1, 8 + 16 + 32 + 2})
    add(step::send, manner, size);
  add(step::deliver, 3, size);
  add(step::receive, 0, 0);
  add(step::cancel, 1, 0);
  pass();
  add(step::collect, 0);
  add(step::transmit, 0);
  pass();
  add(step::reconnect, 0);
  add(step::transmit, 0);
  add(step::acknowledge, 1);
  add(step::congest, 5);
  add(step::expire, 1);
  add(step::deliver, 4, size);
  add(step::inspect, 3);
  pass();
  add(step::take_over, 0);
  add(step::expire, 64 + 2);
  add(step::refuse, 4);
  add(step::deliver, 0, size);
  add(step::receive, 2, 0);
  add(step::trim, 8 + 4 + 2);
  add(step::deliver, 224, size);
  add(step::trim, 0);
  add(step::strip, 0);
  add(step::transmit, 0);
  return made;
}

} // namespace

bool run(script& input) {
  channel_rig rig{input};
  for (int steps = 0; steps < 100 && !input.is_over(); ++steps)
    if (!rig.take(input.pick<step>()))
      return false;
  return true;
}

std::vector<seed> seeds() {
  std::vector<seed> all{story(0, -1, 10), story(0, -1, 250), story(0, -1, 255)};
  for (std::uint8_t field = 0; field < scribbled_fields(); ++field) {
    for (int when = 0; when < 3; ++when)
      all.push_back(story(field, when, 10));
    auto& looped = all.emplace_back().put(step::deliver, std::uint16_t{0}, step::scribble);
    put_receive_loop(looped);
    put_scribble(looped.put(step::scribble), field);
    looped.put(step::take_over);
  }
  return all;
}

} // namespace rdsd::fuzz
