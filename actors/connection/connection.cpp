#include "actors/connection/connection.hpp"

#include "actors/connection/ack_machine.hpp"
#include "actors/connection/connection_lane.hpp"
#include "actors/events/raise.hpp"
#include "actors/kernel/connection_lines.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/journal/log.hpp"

namespace rdsd {
namespace {

class connection {
public:
  using handle = connection_actor;
  static constexpr std::string_view kind = "connection";

  connection(rt::self<handle> self, node_context& node, connection_key key, link_group_actor group,
             std::uint64_t epoch)
      : self_(self), node_(node), key_(key), epoch_(epoch), sender_(node, epoch_),
        receiver_(self, node, key, epoch_), ended_(node.node, {key, epoch_, self.handle()}),
        stall_timer_(self.home(), self.reminder<stall_check>()) {
    start_ack_machine();
    join(std::move(group));
  }

  void on(runs_inherited& message) {
    receiver_.inherit();
    const auto& known = node_.journal->state().connections.at(epoch_);
    if (known.kernel.serial != 0)
      kernel().inherit(known);
    sending().inherit(std::move(message.runs), known.next_number, self_.now());
    // The peer may be waiting out a long backoff, so we dial it once even with nothing to send.
    is_returning_ = receiver_.peer_epoch() != 0 || is_kernels();
    advance();
  }

  void on(flow_open& message) {
    sender_.open(message);
    if (is_up() || is_down_)
      rt::tell(message.socket, peer_news{message.flow, is_down_});
    watch_demand();
  }

  void on(port_closed& message) {
    receiver_.note_closure(std::move(message.content));
    advance();
  }

  void on(flow_offer& message) {
    sending().offer(message.name, message.start, message.end, self_.now());
    hurry_ = hurry_ || message.hurry;
    advance();
  }

  void on(node_answer& message) {
    if (is_kernels() || !sending().answer(message.port, std::move(message.content)))
      node_.counters.add(counter::answers_dropped);
    advance();
  }

  void on(flow_cancel& message) {
    sending().cancel(message.name, message.start, message.end, message.why);
    advance();
  }

  void on(flow_regraded& message) {
    sending().set_member(message.name, message.member);
    advance();
  }

  void on(flow_end& message) {
    sender_.end(message);
    advance();
  }

  void on(frames_received& message) {
    for (auto& each : message.frames) {
      if (message.link != lane_.link())
        break;
      if (auto taken = std::visit([this](auto& frame) { return take(frame); }, each); !taken) {
        node_.counters.add(counter::malformed_frames);
        raise_peer_event(node_, node_event_kind::protocol_violation, key_.remote,
                         taken.error().text);
        give_up_link(taken.error());
      }
    }
    advance();
  }

  void on(delivery_verdict& message) {
    if (message.from_kernel)
      kernel().intake().on(message);
    else
      receiver_.on(message);
    advance();
  }

  void on(port_cleared& message) {
    receiver_.set_congested(message.port, false);
    if (kernel_)
      kernel_->intake().on(message);
    lane_.note_cleared_port();
    advance();
  }

  void on(packet_sent& message) {
    sender_.take_back(message.packet_number);
    lane_.on(message);
    if (kernel_)
      kernel_->on(message);
    advance();
  }

  void on(flow_leaving& message) {
    sender_.await_draining(std::move(message));
    advance();
  }

  void on(turn_granted& message) {
    lane_.on(message);
    advance();
  }

  void on(kernel_link_ready& message) {
    std::uint64_t restarted_as = 0;
    if (!is_kernels()) {
      restarted_as = receiver_.peer_epoch() != 0 ? node_.draw() : 0;
      forget_peer(0, 1);
      kernel().meet(message.transport);
    }
    sender_.announce({.restarted_as = restarted_as});
    is_down_ = is_returning_ = false;
    sending().set_peer_has_partitions(false);
    kernel().on(message);
    advance();
  }

  void on(kernel_input& message) { pass_to_kernel(message); }
  void on(kernel_link_closing& message) { pass_to_kernel(message); }
  void on(kernel_link_lost& message) { pass_to_kernel(message); }
  void on(class_unserved& /*message*/) {
    sender_.hand_back_flows();
    advance();
  }

  void on(kernel_check& /*message*/) { advance(); }

  void on(link_ready& message) {
    if (message.enrolment != enrolments_)
      return;
    receiver_.note_contact();
    lane_has_partitions_ = message.peer_has_partitions;
    lane_.begin(group_, message);
    watch_demand();
  }

  void on(link_lost& message) {
    if (message.enrolment != enrolments_)
      return;
    lane_.end();
    if (message.unreachable && !is_up()) {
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
    if (lane_.is_sync_overdue())
      give_up_link({ETIMEDOUT, "the peer did not answer a sync"});
    lane_.check(base_at_check_ == sending().base(), awaits_peer(), is_check_slow_);
    advance();
  }

  void on(ack_machine_ended& /*message*/) {
    node_.counters.add(counter::actor_failures);
    raise_peer_event(node_, node_event_kind::node_fault, key_.remote, "an ack machine has failed");
    start_ack_machine();
    lane_.acks().make_urgent();
    advance();
  }

  void on(retire& /*message*/) { self_.quit(); }

  void on(status_query& message) {
    const auto& ports = sending().congested_ports();
    message.reply->content = connection_status{
        key_,
        is_up(),
        sending().highest_sent(),
        sending().base() - 1,
        is_kernels() ? kernel_->received() : receiving().received(),
        {sending().outstanding(), sending().waiting(), sending().longest_wait(self_.now())},
        receiving().kept_refusals().size(),
        {ports.begin(), ports.end()},
        node_.loop_index,
        epoch_,
        meter_.total(),
        meter_.by_path(),
        meter_.round_trips};
  }

private:
  send_window& sending() { return sender_.window(); }
  receive_window& receiving() { return receiver_.window(); }

  bool is_kernels() const { return kernel_ && kernel_->is_met(); }
  bool is_up() const { return lane_.is_synced() || (is_kernels() && kernel_->has_bearer()); }

  connection_parts parts() {
    return {self_, node_, key_, epoch_, sender_, receiver_, acks_, packet_number_, hurry_, meter_};
  }

  connection_lines& kernel() {
    if (!kernel_)
      kernel_ = std::make_unique<connection_lines>(parts());
    return *kernel_;
  }

  template <class Message>
  void pass_to_kernel(Message& message) {
    kernel().on(message);
    advance();
  }

  /// Whoever answers from now on knows nothing of our numbers.
  void forget_peer(std::uint64_t next_epoch, sequence next_base) {
    if (receiver_.peer_epoch() != 0)
      former_peer_epoch_ = receiver_.peer_epoch();
    sending().peer_restarted();
    sender_.write_journal(); // First, or a successor would take the new peer's acks for the old's.
    if (is_kernels())
      kernel_->part();
    receiver_.meet(next_epoch, next_base);
  }

  void start_ack_machine() {
    acks_ = spawn_ack_machine(self_.home(), node_, {self_.handle(), {}});
    dismiss_acks_ = {acks_, {}};
  }

  void give_up_link(failure cause) {
    rt::tell(group_, reset_link{lane_.link(), std::move(cause)});
    lane_.end();
  }

  void join(link_group_actor group) {
    group_ = std::move(group);
    lane_.end();
    wants_link_ = false;
    enrolment_ = {group_, {key_, self_.handle()}};
    rt::tell(group_, enroll{key_, self_.handle(), ++enrolments_});
  }

  result<> take(segment& numbers) { return receiving().accept(std::move(numbers)); }

  result<> take(const ack_frame& ack) {
    lane_.acks().note_wish(ack.wanted);
    lane_.time_ack(ack.acknowledged);
    receiving().confirm(ack.base);
    return sending().on_ack(ack.acknowledged);
  }

  result<> take(const refusal_frame& refusal) {
    lane_.acks().make_due(); // Its base lets the peer forget the refusal.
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
    if (lane_.is_synced())
      return failure{EPROTO, "second sync frame for one connection"};
    if (sync.epoch == former_peer_epoch_) {
      // We have forgotten what arrived under it, so only a new epoch of our own rules out repeats.
      log::warning("peer {}: it is back in a state that it had left", to_string(key_.remote));
      lane_.end();
      self_.quit();
      return {};
    }
    const bool restarted =
        sync.epoch != receiver_.peer_epoch() && (receiver_.peer_epoch() != 0 || is_kernels());
    if (sync.epoch != receiver_.peer_epoch())
      forget_peer(sync.epoch, sync.base);
    sender_.announce({.restarted_as = restarted ? sync.epoch : 0});
    is_down_ = is_returning_ = false;
    sending().set_peer_has_partitions(lane_has_partitions_);
    receiving().set_peer_has_partitions(lane_has_partitions_);
    receiving().resume(sync.base);
    if (auto resumed = sending().resume(sync.peer_epoch == epoch_ ? sync.received : 0); !resumed)
      return resumed;
    sender_.replace_congested(sync.congested_ports);
    lane_.resume_from(sync.base);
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
    if (tally.arrived != 0)
      lane_.count_received(tally.arrived, tally.arrived_bytes);
    if (lane_.is_synced()) {
      lane_.send_output(refusals);
      hurry_ = hurry_ && (sending().has_numbers_in_flight() || sending().has_output());
      lane_.owe_ack(tally.settled_bytes);
    }
    if (kernel_) {
      kernel_->advance(!lane_.has_link());
      sender_.write_journal();
      hurry_ = hurry_ && sending().outstanding() != 0;
    }
    if (sender_.report_outcomes())
      rt::tell(group_, return_borrowed{});
    watch_demand();
  }

  bool awaits_peer() {
    return sending().outstanding() != 0 || !sending().congested_ports().empty();
  }

  void watch_demand() {
    const bool wanted = awaits_peer() || sender_.has_watchers() || is_returning_ ||
                        (kernel_ && kernel_->must_call());
    // The group needs to know only while there is no link, which saves two messages a round trip.
    if (const bool lacks = wanted && !lane_.has_link() && !is_up();
        std::exchange(wants_link_, lacks) != lacks)
      rt::tell(group_, link_demand{key_, lacks, receiver_.peer_epoch() != 0});
    is_down_ = is_down_ && wanted; // Nobody is finding out any more.
    const bool is_fast = lane_.is_synced() ? lane_.expects_answer() : wanted;
    if ((is_fast || awaits_peer()) && lane_.has_link() &&
        (!stall_timer_.is_running() || (is_fast && is_check_slow_))) {
      base_at_check_ = sending().base();
      is_check_slow_ = !is_fast;
      stall_timer_.start(node_.settings.health_tick() *
                         (is_fast ? 1 : connection_lane::stalls_per_ack));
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
  std::uint64_t enrolments_ = 0;
  // Destroyed bottom-up: the group and the node hear of a failure before the sockets ask again.
  rt::envelope<connection_ended> ended_;
  rt::envelope<withdraw> enrolment_;
  ack_actor acks_;
  rt::envelope<retire> dismiss_acks_;
  std::uint64_t packet_number_ = 0;
  traffic_meter meter_;
  /// Only once a kernel has been the peer.
  std::unique_ptr<connection_lines> kernel_;
  bool hurry_ = false;
  connection_lane lane_{parts()};
  bool wants_link_ = false;
  bool lane_has_partitions_ = false;
  bool is_down_ = false;
  bool is_returning_ = false;
  rt::timer stall_timer_;
  sequence base_at_check_ = 0;
  bool is_check_slow_ = false;
};

} // namespace

connection_actor spawn_connection(node_context& node, const connection_key& key,
                                  link_group_actor group, std::uint64_t epoch) {
  return rt::spawn<connection>(*node.home, std::ref(node), key, std::move(group), epoch);
}

} // namespace rdsd
