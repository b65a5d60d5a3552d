#include "actors/connection/connection_lane.hpp"

#include "transport/protocol/classes/turn_gauge.hpp"
#include "transport/protocol/wire/frame_reader.hpp"
#include "transport/protocol/wire/frame_writer.hpp"

namespace rdsd {
namespace {

constexpr std::size_t frames_per_control_packet = 2048;

/// Has `out` cut long datagrams to the turn's size, and returns what else keeps a packet near that.
send_window::ration fit_to(const turn_granted& turn, frame_writer& out) {
  const auto frame = static_cast<std::uint32_t>(std::min<std::size_t>(turn.bytes, fragment_bytes));
  if (turn.takes_short_fragments)
    out.shorten_fragments(frame);
  return {turn.bytes - frame / 2, frame, turn.may_hold_bytes, turn.may_begin_bytes};
}

static_assert(class_scheduler::reassembly_bytes <= frame_reader::max_reassembly_bytes);
static_assert(turn_gauge::most_bytes <= send_window::packet_bytes);
static_assert(class_scheduler::least_turn_bytes % fragment_step_bytes == 0);

} // namespace

void connection_lane::begin(link_group_actor group, const link_ready& message) {
  stay_ = {std::move(group),         message.link,       message.tag, parts_.self.now(),
           parts_.packet_number + 1, message.link_handle};
  path_ = message.path;
  auto& receiver = parts_.receiver;
  const auto& ports = receiver.congested_ports();
  receiver.take_congestion_changes();
  send_alone(sync_frame{parts_.key,
                        parts_.epoch,
                        receiver.peer_epoch(),
                        sending().base(),
                        receiving().received(),
                        {ports.begin(), ports.end()}});
}

void connection_lane::resume_from(sequence base) {
  stay_.is_synced = true;
  stay_.acks.begin_after(base - 1);
  if (stay_.acks.has_news(receiving()))
    stay_.acks.make_urgent();
  receiving().take_new_refusals();
  send_control(parts_.receiver.take_congestion_changes());
  send_control(receiving().kept_refusals());
}

bool connection_lane::is_sync_overdue() const {
  return has_link() && !is_synced() &&
         parts_.self.now() - stay_.since >= parts_.node.settings.connect_timeout;
}

void connection_lane::send_output(const std::vector<refusal_frame>& refusals) {
  // No ack may get ahead of the refusals that it covers.
  send_control(parts_.receiver.take_congestion_changes());
  send_control(refusals);
  for (const auto& closed : parts_.receiver.take_closures())
    send_alone(closed);
  if (!parts_.node.settings.classes.is_empty())
    return report_load();
  stay_.turns.reset();
  while (stay_.packets < max_packets_in_link && sending().has_output())
    send_data();
}

void connection_lane::on(turn_granted& message) {
  if (message.lane != stay_.link || !stay_.turns)
    return;
  stay_.turns->note_turn();
  if (sending().has_output())
    send_data(&message);
}

void connection_lane::report_load() {
  const bool has_numbered = sending().has_numbered_output();
  const lane_load load{parts_.key.traffic_class,
                       !has_numbered && sending().has_output(),
                       has_numbered,
                       sending().held_bytes(),
                       sending().partial_bytes(),
                       sending().long_bytes()};
  if (!stay_.turns && (load.wants_turn() || load.held_bytes != 0))
    stay_.turns = std::make_unique<lane_turns>(stay_.link_handle, stay_.link, parts_.self.handle());
  if (stay_.turns)
    stay_.turns->report(load);
}

class_counter_set* connection_lane::class_counts() const {
  const auto& table = parts_.node.settings.classes;
  return table.is_empty() ? nullptr
                          : &parts_.node.counters.of_class(table.of(parts_.key.traffic_class).tos);
}

void connection_lane::count_received(std::uint64_t datagrams, std::uint64_t bytes) {
  parts_.meter.count_received(path_, datagrams, bytes);
  if (auto* counts = class_counts()) {
    counts->add(class_counter::datagrams_received, datagrams);
    counts->add(class_counter::bytes_received, bytes);
  }
}

void connection_lane::owe_ack(std::size_t new_bytes) {
  auto& book = stay_.acks;
  if (!book.is_owed(sending(), receiving(), parts_.hurry))
    return;
  const bool urgent = book.is_urgent(sending(), receiving(), parts_.hurry);
  const auto ack = book.take(sending(), receiving(), parts_.hurry);
  rt::tell(parts_.acks, ack_owed{stay_.group, stay_.link, stay_.tag, ack, new_bytes, urgent});
  stay_.machine_has_ack = true;
}

void connection_lane::on(const packet_sent& message) {
  if (message.packet_number >= stay_.first_packet && stay_.packets > 0)
    --stay_.packets;
}

bool connection_lane::expects_answer() const {
  return sending().has_numbers_in_flight() || stay_.packets != 0 || stay_.has_cleared_port ||
         (stay_.turns && stay_.turns->is_waiting());
}

void connection_lane::check(bool is_stalled, bool awaits_peer, bool is_slow) {
  if (has_link() && is_stalled) {
    if (expects_answer() || !is_synced())
      rt::tell(stay_.group, lane_stalled{stay_.link});
    if ((awaits_peer || !is_synced()) && (is_slow || ++stay_.stalls % stalls_per_ack == 0))
      stay_.acks.make_urgent();
  }
  stay_.has_cleared_port = false;
}

template <class Frame>
void connection_lane::send_alone(const Frame& control) {
  frame_writer out{stay_.tag, frame_writer::room_for(control)};
  out.write(control);
  rt::tell(stay_.group, transmit{stay_.link, std::move(out).finish_control()});
}

template <class Frames>
void connection_lane::send_control(const Frames& frames) {
  for (auto next = frames.begin(); next != frames.end();) {
    auto count = std::min(frames_per_control_packet, static_cast<std::size_t>(frames.end() - next));
    frame_writer out{stay_.tag, count * frame_writer::small_frame_bytes};
    for (; count > 0; --count)
      out.write(*next++);
    rt::tell(stay_.group, transmit{stay_.link, std::move(out).finish_control()});
  }
}

void connection_lane::send_data(turn_granted* turn) {
  const auto number = ++parts_.packet_number;
  frame_writer out{stay_.tag, max_packet_bytes};
  const auto tally =
      sending().fill(out, number, parts_.self.now(),
                     turn != nullptr ? fit_to(*turn, out) : send_window::full_ration);
  parts_.sender.write_journal();
  const bool is_news = stay_.acks.has_news(receiving());
  const auto ack = stay_.acks.take(sending(), receiving(), parts_.hurry);
  out.write(ack);
  if (out.borrows())
    parts_.sender.lend(number);
  auto filled = std::move(out).finish_data();
  filled.receipt = rt::sealed(parts_.self.handle(), packet_sent{number});
  ++stay_.packets;
  transmit order{stay_.link, std::move(filled)};
  if (turn != nullptr) {
    report_load(); // First, so that it is in line again when the link gives the next turn.
    turn->over->bytes = order.content.size;
    order.turn = std::move(turn->over);
  }
  rt::tell(stay_.group, std::move(order));
  const bool relieves_machine = std::exchange(stay_.machine_has_ack, false);
  if (relieves_machine)
    rt::tell(parts_.acks, ack_carried{ack});
  if (stay_.timed == 0 && tally.sent != 0) {
    stay_.timed = sending().highest_sent();
    stay_.timed_since = parts_.self.now();
  }
  parts_.meter.count_sent(path_, tally.sent, tally.bytes, tally.resent);
  auto& counters = parts_.node.counters;
  counters.add(counter::packets_sent);
  counters.add(counter::datagrams_sent, tally.sent);
  counters.add(counter::datagrams_resent, tally.resent);
  counters.add(counter::acks_piggybacked, is_news || relieves_machine ? 1 : 0);
  if (auto* counts = class_counts()) {
    counts->add(class_counter::datagrams_sent, tally.sent);
    counts->add(class_counter::bytes_sent, tally.bytes);
    counts->add(class_counter::datagrams_resent, tally.resent);
  }
}

} // namespace rdsd
