#include "actors/kernel/connection_lines.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"
#include "transport/journal/log.hpp"
#include "transport/protocol/kernel/courtship.hpp"

namespace rdsd {
namespace {

constexpr auto tcp = transport_kind::tcp;
constexpr auto rdma = transport_kind::rdma;

constexpr std::size_t index_of(transport_kind transport) {
  return static_cast<std::size_t>(transport);
}

} // namespace

connection_lines::connection_lines(const connection_parts& parts)
    : parts_(parts), state_{parts.epoch}, intake_(parts.node, parts.epoch, parts.receiver),
      proof_port_(static_cast<std::uint16_t>(parts.node.draw())),
      timer_(parts.self.home(), parts.self.reminder<kernel_check>()) {}

void connection_lines::inherit(const journal::connection_image& known) {
  state_ = known.kernel;
  intake_.inherit(known);
}

void connection_lines::meet(transport_kind bearer) {
  // The kernel remembers the numbers of whoever had our address, and drops retransmissions below.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  state_.offset =
      static_cast<sequence>(std::max<std::int64_t>(1, now / std::chrono::nanoseconds{1}));
  state_.epochs = {parts_.node.draw(), parts_.node.draw()};
  state_.bearer = index_of(bearer);
  intake_.forget_numbers();
  write_journal();
}

void connection_lines::part() {
  state_.offset = 0;
  write_journal();
  lines_ = {};
}

void connection_lines::on(kernel_link_ready& message) {
  auto& added = lines_.at(index_of(message.transport))
                    .emplace(line{std::move(message.link), message.id, message.transport,
                                  std::move(message.close)});
  // A kernel never repeats its probe, and our answer may have gone with an earlier link. It also
  // remembers how many paths the address's last owner had.
  added.owes_probe = added.owes_probe_answer = message.transport == tcp;
  if (message.transport == bearer())
    carry_on(added);
}

void connection_lines::on(kernel_input& message) {
  auto* from = find(message.link);
  auto& [runs, congested_ports, ack, wants_ack] = message.content;
  auto& epoch = state_.epochs.at(index_of(message.transport));
  for (auto& each : runs) {
    if (intake_.notice_restart(message.transport, each)) {
      log::warning("peer {}: the kernel has restarted", to_string(parts_.key.remote));
      parts_.node.counters.add(counter::peer_restarts);
      raise_peer_event(parts_.node, node_event_kind::peer_restarted, parts_.key.remote);
      epoch = parts_.node.draw();
      write_journal();
      parts_.sender.announce({.restarted_as = epoch});
    }
    if (from != nullptr) {
      from->acks.note_arrival(each.messages.first + each.messages.count - 1);
      from->owes_probe_answer |= message.transport == tcp && kernel_intake::is_probe(each.messages);
    }
    for (auto& fresh : intake_.admit(message.transport, std::move(each))) {
      if (fresh.flow.source_port == ping_port)
        take_pongs(from, fresh);
      if (fresh.count != 0 && !kernel_intake::is_probe(fresh))
        parts_.meter.count_received(path_over(message.transport), fresh.count,
                                    fresh.payload_bytes());
      intake_.accept(epoch, std::move(fresh), parts_.sender.window());
    }
  }
  if (from == nullptr)
    return;
  if (wants_ack)
    from->acks.note_request();
  if (congested_ports) {
    parts_.node.counters.add(counter::kernel_maps_received);
    std::erase(*congested_ports, ping_port);
    parts_.sender.replace_congested(*congested_ports);
  }
  // After its own restart a kernel acks nothing of ours before it has read it on this link.
  if (const auto covered = kernel::numbering{state_.offset}.covered_by(ack);
      message.transport == bearer() && covered <= parts_.sender.window().highest_sent())
    settle_through(covered);
}

/// Leaves in `pongs` those that a socket has asked for.
void connection_lines::take_pongs(line* from, segment& pongs) {
  const auto port = pongs.flow.destination_port;
  if (const auto proven = from == nullptr ? std::nullopt : from->outlet.on_pong(port)) {
    settle_through(*proven);
    pongs.drop_front(1);
  }
  if (port == kernel::probe_port || !parts_.sender.has_pinged_from(port))
    pongs.count = 0;
}

void connection_lines::settle_through(sequence number) {
  auto& window = parts_.sender.window();
  // It fails only for a number that was never sent, which the callers have ruled out.
  static_cast<void>(window.on_ack(number));
}

void connection_lines::on(const kernel_link_closing& message) {
  if (auto* found = find(message.link))
    found->is_closing = true;
}

void connection_lines::on(const kernel_link_lost& message) {
  if (const auto* found = find(message.link))
    lines_.at(index_of(found->transport)).reset();
}

void connection_lines::on(const packet_sent& message) {
  for (auto& each : lines_)
    if (each)
      each->packets.erase(message.packet_number);
}

void connection_lines::advance(bool may_send) {
  intake_.deliver();
  const bool has_map_news = is_met() && intake_.take_map_news();
  if (may_send && is_met())
    choose_bearer();
  for (auto& each : lines_) {
    if (!each)
      continue;
    each->owes_map |= has_map_news;
    if (const bool pause = intake_.wants_pause(); std::exchange(each->is_paused, pause) != pause) {
      parts_.node.counters.add(counter::kernel_links_paused, pause ? 1 : 0);
      rt::tell(each->link, link_pause{pause});
    }
    if (may_send)
      serve(*each);
  }
  if (!lines_[0] && !lines_[1] && intake_.is_empty())
    mark_.reset();
  else if (!mark_)
    mark_.emplace(parts_.node);
}

bool connection_lines::must_call() const {
  return is_met() && bearer() == tcp && kernel::we_call({parts_.key.local, parts_.key.remote});
}

connection_lines::line* connection_lines::find(link_id id) {
  for (auto& each : lines_)
    if (each && each->id == id)
      return &*each;
  return nullptr;
}

void connection_lines::write_journal() {
  ++state_.serial;
  parts_.node.journal_everywhere(state_);
}

std::optional<transport_kind> connection_lines::best_transport() const {
  for (const auto transport : {rdma, tcp})
    if (const auto& each = lines_.at(index_of(transport)); each && !each->is_closing)
      return transport;
  return std::nullopt;
}

void connection_lines::choose_bearer() {
  auto& window = parts_.sender.window();
  if (has_bearer())
    window.pass_over_skips();
  const auto best = best_transport().value_or(bearer());
  using verdict = kernel::bearer_choice::verdict;
  const auto chosen =
      choice_.review({best != bearer(), has_bearer(), window.base() <= window.last_number()},
                     parts_.self.now(), parts_.node.settings.peer_timeout);
  if (const auto due = choice_.deadline())
    check_at(*due);
  if (chosen == verdict::stay)
    return;
  if (chosen == verdict::give_up_and_change) {
    window.peer_restarted();
    parts_.sender.write_journal();
  }
  if (auto& left = lines_.at(state_.bearer))
    left->outlet = kernel::outlet{};
  state_.bearer = index_of(best);
  write_journal();
  if (auto& next = lines_.at(state_.bearer))
    carry_on(*next);
}

void connection_lines::carry_on(line& next) {
  auto& window = parts_.sender.window();
  static_cast<void>(window.resume(0)); // 0 is never too high.
  next.outlet = kernel::outlet{window.last_number()};
}

void connection_lines::serve(line& each) {
  const bool hurry = parts_.hurry;
  auto& window = parts_.sender.window();
  const bool is_bearer = each.transport == bearer();
  if (each.owes_map && !each.packets.contains(each.map_packet)) {
    each.owes_map = false;
    each.map_packet = ++parts_.packet_number;
    parts_.node.counters.add(counter::kernel_maps_sent);
    send(each, kernel::writer::map_of(parts_.receiver.congested_ports(), ack_for(each)));
  }
  const bool is_leaving = each.is_closing || best_transport() != each.transport;
  for (bool sent = true; sent && each.packets.size() < max_packets_in_link;) {
    if (is_bearer)
      window.pass_over_skips();
    each.outlet.note_settled(window.base() - 1);
    const bool takes_data =
        is_bearer && !each.is_closing && (!is_leaving || !each.outlet.has_caught_up());
    sent = send_packet(each, takes_data && window.has_output(), hurry || is_leaving);
  }
  each.outlet.note_settled(window.base() - 1);
  if (each.transport == rdma)
    owe_ack(each);
  else if (const auto due = each.outlet.proof_due(hurry); due && *due > parts_.self.now())
    check_at(*due);
  if (each.is_closing && (each.outlet.is_all_proven() || !each.outlet.has_caught_up()))
    see_out(each);
}

/// On RDMA the kernel must hear of all that was delivered, or it would send that again to an rdsd
/// that starts afresh.
void connection_lines::see_out(line& each) {
  if (each.transport == rdma && each.close) {
    const auto ack = ack_for(each);
    if (!each.acks.covers_all(ack) && !each.is_paused)
      return;
    ++parts_.packet_number;
    send(each, kernel::writer::bare_ack(ack));
  }
  each.close.send();
}

/// Returns whether there was anything to do.
bool connection_lines::send_packet(line& each, bool with_data, bool hurry) {
  auto& [self, node, key, epoch, sender, receiver, acks, packet_number, is_awaited, meter] = parts_;
  auto& outlet = each.outlet;
  const auto ack = ack_for(each);
  kernel::writer out{{state_.offset}, outlet.resend_through(), ack};
  const auto greet = [&] {
    if (outlet.has_caught_up() && std::exchange(each.owes_probe, false))
      out.write_probe(outlet.position());
    if (outlet.has_caught_up() && std::exchange(each.owes_probe_answer, false))
      out.write_probe_answer(outlet.position());
  };
  greet();
  if (with_data) {
    const auto tally = sender.window().fill(out, packet_number + 1, self.now());
    sender.write_journal();
    outlet.note_written(out.last_number(), out.size(), self.now());
    node.counters.add(counter::datagrams_sent, tally.sent);
    node.counters.add(counter::datagrams_resent, tally.resent);
    meter.count_sent(path_over(each.transport), tally.sent, tally.bytes, tally.resent);
    greet();
  }
  if (each.transport == rdma) {
    out.require_ack();
  } else if (const auto due = outlet.proof_due(hurry); due && *due <= self.now()) {
    const auto port = next_proof_port();
    out.write_ping(outlet.position(), port);
    outlet.note_proof_asked(port, self.now());
    node.counters.add(counter::kernel_proofs_asked);
  }
  if (!with_data && out.size() == 0)
    return false;
  ++packet_number;
  if (out.size() == 0)
    return true;
  if (out.borrows())
    sender.lend(packet_number);
  send(each, std::move(out).finish());
  node.counters.add(counter::packets_sent);
  if (each.acks.note_carried(ack)) {
    rt::tell(acks, ack_carried{{ack}});
    node.counters.add(counter::acks_piggybacked);
  }
  return true;
}

/// It has the latest packet number.
void connection_lines::send(line& each, packet content) {
  content.receipt = rt::sealed(parts_.self.handle(), packet_sent{parts_.packet_number});
  each.packets.insert(parts_.packet_number);
  rt::tell(each.link, transmit{each.id, std::move(content)});
}

sequence connection_lines::ack_for(const line& each) const {
  if (each.transport != rdma)
    return 0;
  return each.acks.current(intake_.oldest(state_.epochs.at(index_of(rdma))));
}

void connection_lines::owe_ack(line& each) {
  const auto ack = ack_for(each);
  using debt = kernel::link_acks::debt;
  if (const auto owed = each.acks.take_debt(ack); owed != debt::none)
    rt::tell(parts_.acks,
             ack_owed{each.link, each.id, std::nullopt, {ack}, 0, owed == debt::urgent});
}

/// Linux does not answer a port that our map shows as congested.
std::uint16_t connection_lines::next_proof_port() {
  for (unsigned tries = 0; tries <= UINT16_MAX; ++tries) {
    ++proof_port_;
    if (proof_port_ > kernel::probe_port && !parts_.sender.has_pinged_from(proof_port_) &&
        !parts_.receiver.congested_ports().contains(proof_port_))
      break;
  }
  return proof_port_;
}

void connection_lines::check_at(link_time due) {
  if (timer_.is_running() && timer_due_ <= due)
    return;
  timer_due_ = due;
  timer_.start(due - parts_.self.now());
}

} // namespace rdsd
