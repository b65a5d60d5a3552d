#include "actors/connection.hpp"

#include "actors/ack_machine.hpp"
#include "actors/connection_receiver.hpp"
#include "actors/connection_sender.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/journal/log.hpp"

namespace rdsd {
namespace {

/// Enough to keep a link busy. Few, so that what is offered meanwhile is packed together.
constexpr std::size_t max_packets_in_link = 3;
/// What we must remember for a peer that keeps within its window is a fraction of this.
constexpr std::size_t max_journalled_ranges = 8 * send_window::max_runs;
constexpr std::size_t frames_per_control_packet = 2048;
/// A link whose far end has vanished looks like an idle one until something is written to it.
constexpr std::chrono::seconds probe_when_stalled_for{1};

class connection {
public:
  using handle = connection_actor;
  static constexpr std::string_view kind = "connection";

  connection(rt::self<handle> self, node_context& node, connection_key key, link_group_actor group,
             std::uint64_t epoch)
      : self_(self), node_(node), key_(key), epoch_(epoch == 0 ? node.draw() : epoch),
        sender_(node, epoch_), receiver_(self, node, key, epoch_),
        ended_(node.node, {key, epoch_, self.handle()}),
        stall_timer_(self.home(), self.reminder<stall_check>()) {
    if (epoch == 0)
      node.journal->write(journal::connection_opened{epoch_, key});
    start_ack_machine();
    join(std::move(group));
  }

  void on(runs_inherited& message) {
    receiver_.inherit();
    sending().inherit(std::move(message.runs),
                      node_.journal->state().connections.at(epoch_).next_number, self_.now());
    // The peer may be waiting out a long backoff, so we dial it once even with nothing to send.
    is_returning_ = receiver_.peer_epoch() != 0;
    advance();
  }

  void on(flow_open& message) {
    sender_.open(message);
    if (link_.synced || is_down_)
      rt::tell(message.socket, peer_news{message.flow, is_down_});
    watch_demand();
  }

  void on(port_closed& message) {
    receiver_.note_closure(std::move(message.content));
    advance();
  }

  void on(flow_offer& message) {
    sending().offer(message.name, message.start, message.end);
    hurry_ = hurry_ || message.hurry;
    advance();
  }

  void on(flow_cancel& message) {
    sending().cancel(message.name, message.start, message.end, message.why);
    advance();
  }

  void on(flow_end& message) {
    sender_.end(message);
    advance();
  }

  void on(frames_received& message) {
    for (auto& each : message.frames) {
      if (message.link != link_.id)
        break;
      if (auto taken = std::visit([this](auto& frame) { return take(frame); }, each); !taken) {
        node_.counters.add(counter::malformed_frames);
        give_up_link(taken.error());
      }
    }
    advance();
  }

  void on(delivery_verdict& message) {
    receiver_.on(message);
    advance();
  }

  void on(port_cleared& message) {
    receiver_.set_congested(message.port, false);
    advance();
  }

  void on(packet_sent& message) {
    sender_.take_back(message.packet_number);
    if (message.packet_number >= link_.first_packet && link_.packets > 0)
      --link_.packets;
    advance();
  }

  void on(link_ready& message) {
    if (message.membership != membership_)
      return;
    link_ = {.id = message.link,
             .tag = message.tag,
             .since = self_.now(),
             .first_packet = packet_number_ + 1};
    const auto& ports = receiver_.congested_ports();
    receiver_.take_congestion_changes();
    send_alone(sync_frame{key_,
                          epoch_,
                          receiver_.peer_epoch(),
                          sending().base(),
                          receiving().received(),
                          {ports.begin(), ports.end()}},
               128 + ports.size() * sizeof(std::uint16_t));
    watch_demand();
  }

  void on(link_lost& message) {
    if (message.membership != membership_)
      return;
    link_ = {};
    if (message.unreachable) {
      is_returning_ = false;
      if (!std::exchange(is_down_, true))
        sender_.announce({.down = true});
      sender_.replace_congested({}); // Nobody is there to say when they clear.
    }
    advance();
  }

  void on(join_group& message) {
    join(std::move(message.group));
    advance();
  }

  void on(stall_check& /*message*/) {
    if (link_.id != link_id{} && !link_.synced &&
        self_.now() - link_.since >= node_.settings.connect_timeout)
      give_up_link({ETIMEDOUT, "the peer did not answer a sync"});
    link_.ack_is_urgent =
        link_.ack_is_urgent || (awaits_peer() && base_at_check_ == sending().base());
    advance();
  }

  void on(ack_machine_ended& /*message*/) {
    node_.counters.add(counter::actor_failures);
    start_ack_machine();
    link_.ack_is_urgent = true;
    advance();
  }

  void on(retire& /*message*/) { self_.quit(); }

  void on(status_query& message) {
    const auto& ports = sending().congested_ports();
    message.reply->content = connection_status{key_,
                                               link_.synced,
                                               sending().highest_sent(),
                                               sending().base() - 1,
                                               receiving().received(),
                                               sending().waiting(),
                                               receiving().kept_refusals().size(),
                                               {ports.begin(), ports.end()}};
  }

private:
  /// What holds only for as long as one link lasts.
  struct link_state {
    link_id id{};
    connection_tag tag{};
    rt::clock::time_point since;
    /// The peer's sync has arrived.
    bool synced = false;
    std::uint64_t first_packet = 0;
    std::size_t packets = 0;
    /// The last number whose ack is sent, or is with the ack machine.
    sequence acknowledged = 0;
    /// The numbers for which the peer has asked us, and we it, for a prompt ack.
    sequence peer_wants = 0;
    sequence asked_for = 0;
    bool ack_is_due = false;
    bool ack_is_urgent = false;
    bool machine_has_ack = false;
  };

  send_window& sending() { return sender_.window(); }
  receive_window& receiving() { return receiver_.window(); }

  void start_ack_machine() {
    acks_ = spawn_ack_machine(self_.home(), node_, {self_.handle(), {}});
    dismiss_acks_ = {acks_, {}};
  }

  void give_up_link(failure cause) {
    rt::tell(group_, reset_link{link_.id, std::move(cause)});
    link_ = {};
  }

  void join(link_group_actor group) {
    group_ = std::move(group);
    link_ = {};
    wants_link_ = false;
    enrolment_ = {group_, {key_, self_.handle()}};
    rt::tell(group_, enroll{key_, self_.handle(), ++membership_});
  }

  result<> take(segment& numbers) {
    if (node_.journal->state().connections.at(epoch_).received.size() > max_journalled_ranges)
      return failure{EPROTO, "the peer takes no notice of acks"};
    return receiving().accept(std::move(numbers));
  }

  result<> take(const ack_frame& ack) {
    link_.peer_wants = std::max(link_.peer_wants, ack.wanted);
    receiving().confirm(ack.base);
    return sending().on_ack(ack.acknowledged);
  }

  result<> take(const refusal_frame& refusal) {
    link_.ack_is_due = true; // Its base lets the peer forget the refusal.
    return sending().on_refusal(refusal);
  }

  result<> take(const congestion_frame& change) {
    sender_.set_congested(change.port, change.congested);
    return {};
  }

  result<> take(const closed_frame& closed) {
    sender_.announce(closed, key_.remote);
    return {};
  }

  result<> take(const sync_frame& sync) {
    if (link_.synced)
      return failure{EPROTO, "second sync frame for one connection"};
    if (sync.epoch == former_peer_epoch_) {
      // We have forgotten what arrived under it, so only a new epoch of our own rules out repeats.
      log::warning("peer {}: it is back in a state that it had left", to_string(key_.remote));
      link_ = {};
      self_.quit();
      return {};
    }
    const bool restarted = sync.epoch != receiver_.peer_epoch() && receiver_.peer_epoch() != 0;
    if (sync.epoch != receiver_.peer_epoch()) {
      former_peer_epoch_ = receiver_.peer_epoch();
      sending().peer_restarted();
      sender_
          .write_journal(); // First, or a successor would take the new peer's acks for the old's.
      receiver_.meet(sync.epoch, sync.base);
    }
    sender_.announce({.restarted_as = restarted ? sync.epoch : 0});
    is_down_ = is_returning_ = false;
    receiving().resume(sync.base);
    if (auto resumed = sending().resume(sync.peer_epoch == epoch_ ? sync.received : 0); !resumed)
      return resumed;
    sender_.replace_congested(sync.congested_ports);
    link_.synced = true;
    link_.acknowledged = sync.base - 1;
    link_.ack_is_urgent = receiving().settled() >= sync.base;
    receiving().take_new_refusals();
    send_control(receiver_.take_congestion_changes());
    send_control(receiving().kept_refusals());
    return {};
  }

  /// Does all that the last message has made possible.
  void advance() {
    sender_.write_journal();
    receiver_.deliver(sending());
    const auto refusals = receiving().take_new_refusals();
    const auto tally = receiving().take_tally();
    node_.counters.add(counter::duplicates_dropped, tally.duplicates);
    node_.counters.add(counter::refusals_no_socket, tally.no_socket);
    node_.counters.add(counter::refusals_busy, tally.busy);
    if (link_.synced) {
      // No ack may get ahead of the refusals that it covers.
      send_control(receiver_.take_congestion_changes());
      send_control(refusals);
      for (const auto& closed : receiver_.take_closures())
        send_alone(closed, 64 + closed.unread.size() * 12);
      while (link_.packets < max_packets_in_link && sending().has_output())
        send_data();
      owe_ack(tally.settled_bytes);
    }
    if (sender_.report_outcomes())
      rt::tell(group_, return_borrowed{});
    watch_demand();
  }

  template <class Frame>
  void send_alone(const Frame& control, std::size_t most_bytes) {
    frame_writer out{link_.tag, most_bytes};
    out.write(control);
    rt::tell(group_, transmit{link_.id, std::move(out).finish_control()});
  }

  template <class Frames>
  void send_control(const Frames& frames) {
    for (auto next = frames.begin(); next != frames.end();) {
      auto count =
          std::min(frames_per_control_packet, static_cast<std::size_t>(frames.end() - next));
      frame_writer out{link_.tag, count * frame_writer::small_frame_bytes};
      for (; count > 0; --count)
        out.write(*next++);
      rt::tell(group_, transmit{link_.id, std::move(out).finish_control()});
    }
  }

  void send_data() {
    frame_writer out{link_.tag, max_packet_bytes};
    const auto tally = sending().fill(out, ++packet_number_, self_.now());
    sender_.write_journal();
    const bool is_news = receiving().settled() > link_.acknowledged;
    const auto ack = take_ack();
    out.write(ack);
    if (out.borrows())
      sender_.lend(packet_number_);
    auto filled = std::move(out).finish_data();
    filled.receipt = rt::sealed(self_.handle(), packet_sent{packet_number_});
    ++link_.packets;
    rt::tell(group_, transmit{link_.id, std::move(filled)});
    const bool relieves_machine = std::exchange(link_.machine_has_ack, false);
    if (relieves_machine)
      rt::tell(acks_, ack_carried{ack});
    node_.counters.add(counter::packets_sent);
    node_.counters.add(counter::datagrams_sent, tally.sent);
    node_.counters.add(counter::datagrams_resent, tally.resent);
    node_.counters.add(counter::acks_piggybacked, is_news || relieves_machine ? 1 : 0);
  }

  void owe_ack(std::size_t new_bytes) {
    const bool in_flight = sending().base() <= sending().highest_sent();
    hurry_ = hurry_ && (in_flight || sending().has_output());
    const bool urgent = link_.ack_is_urgent ||
                        (link_.peer_wants != 0 && link_.peer_wants <= receiving().settled()) ||
                        (hurry_ && in_flight && link_.asked_for < sending().highest_sent());
    if (!urgent && !link_.ack_is_due && receiving().settled() == link_.acknowledged)
      return;
    rt::tell(acks_, ack_owed{group_, link_.id, link_.tag, take_ack(), new_bytes, urgent});
    link_.machine_has_ack = true;
  }

  /// The ack that says all there is to say. The caller sees that it is sent.
  ack_frame take_ack() {
    link_.acknowledged = receiving().settled();
    link_.ack_is_due = link_.ack_is_urgent = false;
    if (link_.peer_wants <= link_.acknowledged)
      link_.peer_wants = 0;
    const bool asks = hurry_ && link_.asked_for < sending().highest_sent();
    if (asks)
      link_.asked_for = sending().highest_sent();
    return {link_.acknowledged, sending().base(), asks ? link_.asked_for : 0};
  }

  bool awaits_peer() {
    return sending().outstanding() != 0 || !sending().congested_ports().empty();
  }

  void watch_demand() {
    const bool wanted = awaits_peer() || sender_.has_watchers() || is_returning_;
    if (std::exchange(wants_link_, wanted) != wanted)
      rt::tell(group_, link_demand{key_, wanted});
    is_down_ = is_down_ && wanted; // Nobody is finding out any more.
    if ((link_.synced ? awaits_peer() : wanted) && link_.id != link_id{} &&
        !stall_timer_.is_running()) {
      base_at_check_ = sending().base();
      stall_timer_.start(probe_when_stalled_for);
    }
  }

  rt::self<handle> self_;
  node_context& node_;
  connection_key key_;
  std::uint64_t epoch_;
  std::uint64_t former_peer_epoch_ = 0;
  connection_sender sender_;
  connection_receiver receiver_;
  link_group_actor group_;
  std::uint64_t membership_ = 0;
  // Destroyed bottom-up: the group and the node hear of a failure before the sockets ask again.
  rt::envelope<connection_ended> ended_;
  rt::envelope<withdraw> enrolment_;
  ack_actor acks_;
  rt::envelope<retire> dismiss_acks_;
  link_state link_;
  std::uint64_t packet_number_ = 0;
  /// A sender is waiting for the acks of what is in flight.
  bool hurry_ = false;
  bool wants_link_ = false;
  bool is_down_ = false;
  bool is_returning_ = false;
  rt::timer stall_timer_;
  sequence base_at_check_ = 0;
};

} // namespace

connection_actor spawn_connection(rt::loop& home, node_context& node, const connection_key& key,
                                  link_group_actor group, std::uint64_t epoch) {
  return rt::spawn<connection>(home, std::ref(node), key, std::move(group), epoch);
}

} // namespace rdsd
