#include "tests/fuzz/native_windows.hpp"

#include "tests/fuzz/packets.hpp"
#include "transport/protocol/delivery/receive_window.hpp"

namespace rdsd::fuzz {
namespace {

/// The same datagrams each time that they are read.
class steady_source final : public datagram_source {
public:
  steady_source(std::uint32_t most_bytes, send_terms terms)
      : most_bytes_(most_bytes), terms_(terms) {}

  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    static const std::string payload(fragment_bytes + 1, 'x');
    for (auto& each : out) {
      const auto size = most_bytes_ >> (from.index % 4 * 4);
      each = {bytes_of(payload).first(size), {++from.index, 0}, terms_};
    }
    return out.size();
  }

private:
  std::uint32_t most_bytes_;
  send_terms terms_;
};

/// A send window, and the sockets that it reports to.
class sending_half {
public:
  sending_half() {
    const send_terms::time_point soon{std::chrono::seconds{2}};
    const std::array<steady_source, flow_count> sources{
        {{100, {}}, {5000, {.stops_flow = true}}, {9, {soon, true}}, {fragment_bytes + 1, {soon}}}};
    for (std::uint32_t i = 0; i < flow_count; ++i)
      window.open(name_of(i), flow_id{i}, std::make_shared<steady_source>(sources.at(i)));
  }

  void begin_link() { peer_ = {}; }

  void act(choices& local, bool has_link) {
    const auto which = local.below(flow_count);
    auto& flow = flows_.at(which);
    const auto start =
        flow.offered == flow.concluded ? std::optional{cursor{flow.offered}} : std::nullopt;
    switch (local.below(8)) {
    case 0:
      window.cancel(name_of(which), start, {flow.offered += local.below(2)});
      break;
    case 1:
      now_ += std::chrono::seconds{1};
      break;
    case 2:
      window.set_member(
          name_of(which),
          std::array{membership{}, membership{7, true}, no_membership}.at(local.below(3)));
      break;
    case 3:
      break;
    default:
      window.offer(name_of(which), start, flow.offered += 1 + local.below(4));
    }
    if (has_link && window.has_output())
      send_packet(window, peer_, now_);
    take_outcomes();
  }

  /// Whatever the peer has said, giving up must settle all, and an ack free all numbers.
  void finish() {
    for (std::uint32_t i = 0; i < flow_count; ++i)
      window.cancel(name_of(i), std::nullopt, {flows_.at(i).offered});
    take_outcomes();
    require(window.outstanding() == 0, "every datagram gets an outcome");
    require(window.on_ack(window.highest_sent()) && !window.has_numbers_in_flight(),
            "an ack for all that was sent leaves nothing in flight");
    take_outcomes();
  }

  send_window window;

private:
  static constexpr std::uint32_t flow_count = 4;

  struct progress {
    std::uint32_t offered = 0;
    std::uint32_t concluded = 0;
  };

  static flow_name name_of(std::uint32_t flow) {
    return {socket_id{flow + 1}, 4000, static_cast<std::uint16_t>(5000 + flow % 2)};
  }

  void take_outcomes() {
    for (const auto& [name, id, settled, packet_number] : std::exchange(window.outcomes(), {})) {
      require(settled.has_value(), "a peer cannot make a sender's queue seem corrupt");
      auto& flow = flows_.at(static_cast<std::size_t>(id));
      flow.concluded += settled->count;
      require(flow.concluded <= flow.offered && settled->end.index == flow.concluded,
              "each datagram has one outcome, in the order of its flow");
    }
    window.changes().clear();
    std::uint64_t open = 0;
    for (const auto& each : flows_)
      open += each.offered - each.concluded;
    require(window.outstanding() == open, "the window counts what has no outcome");
  }

  std::array<progress, flow_count> flows_;
  frame_reader peer_;
  send_terms::time_point now_;
};

/// A receive window, and the sockets that it delivers to.
class receiving_half {
public:
  void restart(sequence base) {
    window.restart(base);
    delivered_.clear();
    port_marks_.clear();
    settled_ = refused_through_ = 0;
  }

  /// As a new daemon. Its predecessor had finished every other pair of numbers.
  void recall(std::uint32_t ranges) {
    for (std::uint32_t i = 0; i < ranges; ++i) {
      const sequence first = window.received() + 2 + 4 * sequence{i};
      window.recall(first, 2,
                    i % 2 == 0 ? std::nullopt
                               : std::optional{i % 4 == 1 ? refusal_reason::no_socket
                                                          : refusal_reason::partition});
      if (i % 2 == 0)
        delivered_[first] = first + 2;
    }
  }

  void act(choices& local, send_window& replies) {
    hand_out(replies);
    if (!out_.empty() && local.below(4) != 0) {
      constexpr std::array endings{intake::complete, intake::full, intake::closed,
                                   intake::no_socket};
      const auto ending = endings.at(local.below(endings.size()));
      answer(local.below(static_cast<std::uint32_t>(out_.size())), ending, local.below(4));
    }
    check();
  }

  void finish(send_window& replies) {
    for (hand_out(replies); !out_.empty(); hand_out(replies))
      answer(0, intake::complete, 0);
    check();
    require(window.settled() == window.received(), "all that has arrived is settled in the end");
  }

  receive_window window;

private:
  void hand_out(send_window& replies) {
    while (auto batch = window.next_batch()) {
      for (const auto& each : batch->segments)
        if (batch->port == ping_port && each.flow.source_port != ping_port)
          replies.answer_pings(each.flow.source_port, each.count);
      out_.push_back(std::move(*batch));
    }
  }

  void answer(std::size_t which, intake ending, std::uint64_t most) {
    auto batch = std::move(out_.at(which));
    out_.erase(out_.begin() + static_cast<std::ptrdiff_t>(which));
    const auto accepted = ending == intake::complete    ? UINT64_MAX
                          : ending == intake::no_socket ? 0
                                                        : most;
    auto left = window.is_stale(batch.port) ? 0 : accepted;
    for (auto& each : batch.segments) {
      require(each.kind == segment_kind::datagrams && each.flow.destination_port == batch.port,
              "a socket is given only datagrams for its port");
      each.is_foreign = ending != intake::no_socket && !may_talk(each.member, {});
      if (each.is_foreign)
        continue;
      const auto taken = std::min<std::uint64_t>(left, each.count);
      left -= taken;
      if (taken == 0)
        break;
      require(std::exchange(port_marks_[batch.port], each.first + taken) <= each.first,
              "a port gets its datagrams in order");
      require(!was_delivered(each.first, taken), "no number is delivered twice");
      delivered_[each.first] = each.first + taken;
    }
    window.on_verdict(std::move(batch), accepted, ending);
  }

  bool was_delivered(sequence first, std::uint64_t count) const {
    const auto after = delivered_.lower_bound(first + count);
    return after != delivered_.begin() && std::prev(after)->second > first;
  }

  void check() {
    require(std::exchange(settled_, window.settled()) <= window.settled() &&
                window.settled() <= window.received(),
            "acks only rise, and cover only what has arrived");
    for (const auto& each : window.take_new_refusals()) {
      require(std::exchange(refused_through_, each.first + each.count - 1) < each.first &&
                  refused_through_ <= settled_,
              "refusals come in order, and before their ack");
      require(!was_delivered(each.first, each.count), "what was delivered is not refused");
    }
  }

  std::vector<receive_window::batch> out_;
  /// From first number to end.
  std::map<sequence, sequence> delivered_;
  std::map<std::uint16_t, sequence> port_marks_;
  sequence settled_ = 0;
  sequence refused_through_ = 0;
};

class both_halves {
public:
  explicit both_halves(choices& local) : local_(local) {}

  /// A frame that is turned away resets the link, and the next sync begins another.
  bool take_frame(frame& content) {
    if (has_link_ || std::holds_alternative<sync_frame>(content))
      has_link_ = std::visit([&](auto& each) { return static_cast<bool>(take(each)); }, content);
    in_.act(local_, out_.window);
    out_.act(local_, has_link_);
    return has_link_;
  }

  void finish() {
    in_.finish(out_.window);
    out_.finish();
  }

private:
  result<> take(segment& numbers) { return in_.window.accept(std::move(numbers)); }
  result<> take(const refusal_frame& refusal) { return out_.window.on_refusal(refusal); }
  static result<> take(const closed_frame& /*closed*/) { return {}; }

  result<> take(const ack_frame& ack) {
    in_.window.confirm(ack.base);
    return out_.window.on_ack(ack.acknowledged);
  }

  result<> take(const congestion_frame& change) {
    out_.window.set_congested(change.port, change.congested);
    return {};
  }

  result<> take(const sync_frame& sync) {
    if (std::exchange(peer_epoch_, sync.epoch) != sync.epoch) {
      out_.window.peer_restarted();
      in_.restart(sync.base);
      in_.recall(local_.below(4));
    }
    in_.window.set_peer_has_partitions(sync.key.traffic_class == 0);
    out_.window.set_peer_has_partitions(sync.key.traffic_class == 0);
    in_.window.resume(sync.base);
    out_.begin_link();
    return out_.window.resume(sync.peer_epoch != 0 ? sync.received : 0);
  }

  choices& local_;
  sending_half out_;
  receiving_half in_;
  std::uint64_t peer_epoch_ = 0;
  bool has_link_ = false;
};

} // namespace

bool feed_windows(std::vector<tagged_frame> frames, choices& local) {
  both_halves connection{local};
  bool took_all = true;
  for (auto& each : frames)
    took_all = connection.take_frame(each.content) && took_all;
  connection.finish();
  return took_all;
}

} // namespace rdsd::fuzz
