#include "actors/socket/socket.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/socket/socket_inlet.hpp"
#include "actors/socket/socket_outlet.hpp"
#include "actors/socket/socket_reports.hpp"
#include "api/channel/compatible_rules.hpp"
#include "api/channel/node/idle_pages.hpp"
#include "api/channel/node/look_pace.hpp"
#include "api/channel/token_gate.hpp"

namespace rdsd {
namespace {

/// A closed socket's channel is stripped if it has grown by this much since the last time.
constexpr std::uint64_t worth_stripping_bytes = 1U << 20;
/// A call that was under way as the socket closed is left this long to end.
constexpr std::chrono::seconds last_call_ends_within{1};

class socket {
public:
  using handle = socket_actor;
  static constexpr std::string_view kind = "socket";

  socket(rt::self<handle> self, node_context& node, open_request request)
      : self_(self), node_(node), id_(request.socket), pid_(request.pid),
        ended_(node.node, {request.socket}), memory_(std::move(request.memory)),
        state_(memory_->state()), line_(std::move(request.line)),
        hang_up_watch_(line_->watch_for_hang_up(self.home(), self.reminder<hung_up>())),
        charges_(node, std::move(request.memory_claim), line_, state_,
                 self.reminder<measure_due>()),
        gate_(node, id_, charges_.account().user(), pid_),
        inlet_(std::make_unique<socket_inlet>(node, *memory_, *line_, id_, charges_, gate_)),
        outlet_(
            self, node, memory_, id_, charges_.account(), gate_,
            [this](const ip_address& from, std::uint32_t count) { return take_pongs(from, count); },
            request.inheritance.get()),
        hook_(
            self.home(), [this] { return poll(); }, [this] { return park(); }),
        linger_timer_(self.home(), self.reminder<linger_expired>()) {
    arm_doorbell();
    request.reply->error = {};
    if (request.inheritance)
      take_over(*request.inheritance);
  }
  socket(const socket&) = delete;
  socket& operator=(const socket&) = delete;
  ~socket() {
    arm_doorbell(); // The client's next send rings, and so finds out that nobody is there.
    if (is_open())
      ended_->farewell = farewell();
    if (!self_.home().is_halted()) {
      const auto left = outlet_.queue().outstanding();
      node_.counters.add(counter::datagrams_in_doubt, left);
      node_.counters.add(
          is_open() ? discard::in_doubt_socket_dropped : discard::in_doubt_linger_over, left);
    }
  }

  void on(doorbell& /*message*/) { serve(); }

  void on(channel_ready& /*message*/) {
    ready_is_queued_ = false;
    serve();
  }

  void on(delivery& message) { take(message); }
  void on(local_offer& message) { take(message, self_.now()); }

  void on(node_answer& message) {
    if (is_open() && check(inlet_->refresh()))
      inlet_->take(message);
  }

  void on(flow_report& message) { conclude(outlet_.on(message)); }
  void on(local_verdict& message) { conclude(outlet_.on(message)); }
  void on(route_granted& message) { conclude(outlet_.on(message)); }
  void on(route_lost& message) { conclude(outlet_.on(message)); }

  void on(flow_congestion& message) {
    node_.counters.add(counter::congestion_updates);
    pace_.excuse(self_.now());
    conclude(outlet_.on(message));
  }

  void on(deadline_passed& message) { conclude(outlet_.on(message)); }

  void on(peer_news& message) {
    outlet_.tell_of_peer(message);
    conclude({});
  }

  void on(destination_closed& message) {
    outlet_.queue().post(channel::notice_kind::destination_closed, message.destination,
                         message.unread);
    conclude({});
  }

  void on(port_granted& message) {
    state_.bound_has_rdma = message.has_rdma ? 1 : 0;
    gate_.set(std::move(message.place), state_);
    bind(message.where);
    message.reply->error = {};
    log::debug("{}: bound", name());
  }

  void on(standing_changed& message) {
    gate_.set(std::move(message.place), state_);
    conclude(outlet_.regrade(message.waiting));
  }

  void on(measure_due& /*message*/) {
    tidy();
    if (is_open() && charges_.is_spent()) // The user's other sockets may have pages to spare.
      charges_.ask_for_review();
  }

  void on(flow_drained& message) { conclude(outlet_.on(message)); }

  void on(user_review& /*message*/) {
    if (outlet_.follow_class())
      conclude(outlet_.advance_all());
    tidy();
    if (is_open())
      queue_work(true);
  }

  void on(hung_up& /*message*/) { close(); }

  void on(linger_expired& /*message*/) {
    const auto left = outlet_.queue().outstanding();
    log::warning("{}: gave up on {} unacknowledged datagrams after lingering", name(), left);
    self_.quit();
  }

  void on(status_query& message) {
    socket_status status{id_, bound_, pid_, !is_open()};
    status.user = charges_.account().user();
    status.memory_bytes = charges_.bytes();
    status.loop = node_.loop_index;
    status.unacknowledged_datagrams = outlet_.queue().outstanding();
    status.oldest_unacknowledged = outlet_.longest_wait();
    status.flows = outlet_.describe_flows();
    status.unacknowledged = outlet_.list_datagrams(message.datagrams_listed);
    describe_options(state_, status);
    gate_.describe(status);
    count_setbacks(state_, node_);
    if (is_open() && check(inlet_->refresh())) {
      status.held_senders = inlet_->held_senders();
      status.congested = inlet_->queue().is_congested();
      status.unread_datagrams = inlet_->queue().unread_count();
      status.unread_bytes = inlet_->queue().unread_bytes();
      for (const auto& [from, index, bytes] : inlet_->queue().list_unread(message.datagrams_listed))
        status.unread.push_back({from, index + 1, bytes});
    }
    message.reply->content = std::move(status);
  }

private:
  bool is_open() const { return inlet_ != nullptr; }

  std::string name() const {
    return fmt::format("socket {} of process {}", bound_ ? to_string(*bound_) : "without a port",
                       pid_);
  }

  void bind(const endpoint& where) {
    bound_ = where;
    outlet_.bind(where);
    state_.bound.store(where);
    state_.is_bound = 1;
  }

  void take_over(const socket_inheritance& inherited) {
    charges_.note_inheritance();
    gate_.set(inherited.place, state_);
    if (inherited.bound)
      bind(*inherited.bound);
    if (!check(inlet_->take_over(inherited.received)))
      return;
    if (line_->has_hung_up())
      return close();
    const auto signal = [this] { line_->signal_event(); };
    channel::repair_token(state_.send.event_token, signal);
    if (channel::is_compatible(state_))
      state_.send.has_ballast = 1; // It goes once there is room.
    else
      drop_ballast();
    conclude(outlet_.resume());
    measure();
  }

  /// Gives back the pages that should go, and measures the rest.
  void tidy() {
    if (!is_open()) {
      if (measure())
        strip();
      return;
    }
    const bool is_pressed = charges_.is_pressed();
    inlet_->ring_when_read(is_pressed);
    if (is_pressed) {
      if (!check(inlet_->refresh()))
        return;
      if (const auto kept = inlet_->trim())
        charges_.note_trimming(*kept, inlet_->queue().unread_count() != 0);
      if (outlet_.queue().wipe())
        conclude({});
    }
    measure();
  }

  void strip() {
    if (!abandoned_at_ || outlet_.queue().outstanding() == 0 ||
        charges_.channel_bytes() < stripped_to_bytes_ + worth_stripping_bytes ||
        (channel::is_in_a_call(state_) && self_.now() < *abandoned_at_ + last_call_ends_within))
      return;
    channel::strip_closed(*memory_, outlet_.queue());
    measure();
    stripped_to_bytes_ = charges_.channel_bytes();
  }

  /// Returns false if that has ended the socket.
  bool measure() {
    if (const auto measured = charges_.measure(outlet_.queue()); !measured) {
      node_.counters.add(counter::sockets_over_limit);
      log::warning("{}: dropped, because {}", name(), measured.error().text);
      raise_socket_dropped(node_, id_, measured.error().text);
      self_.quit();
      return false;
    }
    if (outlet_.queue().hold_back(charges_.is_spent()))
      conclude({});
    return true;
  }

  /// Nothing more will come from a sender whose buffer is full, so there is no reason to wait.
  bool poll() {
    return queue_work(pace_.is_due(self_.now()) ||
                      state_.send.has_ballast.load(channel::relaxed) != 0);
  }

  bool park() {
    arm_doorbell();
    if (!queue_work(true))
      return true;
    state_.doorbell = 0;
    return false;
  }

  bool queue_work(bool looks_for_datagrams) {
    const bool has_work = (looks_for_datagrams && outlet_.queue().has_changes()) ||
                          state_.requests != 0 || inlet_->queue().has_drained();
    if (has_work && !std::exchange(ready_is_queued_, true))
      self_.tell(channel_ready{});
    return has_work;
  }

  void arm_doorbell() {
    armings_ = std::max(1U, armings_ + 1);
    state_.doorbell = armings_;
  }

  /// For a while the client need not ring: whoever has just heard from us is likely to answer.
  void keep_polling() {
    if (state_.doorbell.load(channel::relaxed) != 0)
      state_.doorbell = 0;
    hook_.start();
    charges_.note_activity();
  }

  void serve() {
    if (!is_open())
      return;
    const std::uint32_t requests = state_.requests == 0 ? 0 : state_.requests.exchange(0);
    const bool limits_changed = (requests & channel::request::limits_changed) != 0;
    if ((limits_changed || inlet_->queue().is_congested()) && !check(inlet_->refresh()))
      return;
    // For a compatible socket, `conclude` decides.
    if ((requests & channel::request::drop_ballast) != 0 && !channel::is_compatible(state_))
      drop_ballast();
    if ((requests & channel::request::show_news) != 0)
      inlet_->show_news();
    const auto before = outlet_.queue().collected();
    const auto collected = outlet_.collect((requests & channel::request::hurry) != 0);
    pace_.note(self_.now(), outlet_.queue().collected() - before);
    if (charges_.has_grown())
      measure();
    conclude(collected, limits_changed);
  }

  /// A parcel that is not taken goes back as `intake::closed`, after the node has heard of that.
  template <class Parcel, class... More>
  void take(Parcel& parcel, More... more) {
    if (is_open() && state_.closing != 0 && state_.closing.exchange(0) != 0 && line_->has_hung_up())
      close();
    if (is_open() && check(inlet_->refresh())) {
      keep_polling();
      inlet_->take(parcel, self_.handle(), more...);
      // That keeps the descriptor readable, so a receiver cannot sleep on that.
      if (state_.receive.has_news())
        outlet_.queue().wake_sleepers();
    }
  }

  result<> take_pongs(const ip_address& from, std::uint32_t count) {
    auto refreshed = is_open() ? inlet_->refresh() : result<>{};
    if (is_open() && refreshed)
      inlet_->take_pongs(from, count);
    return refreshed;
  }

  /// Tells the client what the outlet has just done, or ends a closed socket that is done.
  void conclude(const result<>& done, bool limits_changed = false) {
    if (!check(done))
      return;
    if (!is_open()) {
      if (outlet_.queue().outstanding() == 0)
        self_.quit();
      return;
    }
    keep_polling();
    const auto [writable, event, news] = outlet_.queue().announce(limits_changed);
    if (writable) {
      drop_ballast();
      pace_.excuse(self_.now());
    }
    if (news)
      inlet_->show_news();
    if (event)
      channel::raise_token(state_.send.event_token, [this] { line_->signal_event(); });
  }

  /// The flag falls first, since the client may add more as soon as the drain wakes it.
  void drop_ballast() {
    state_.send.has_ballast = 0;
    line_->signal_writable();
  }

  void close() {
    if (!is_open())
      return;
    auto released = farewell();
    count_setbacks(state_, node_);
    if (inlet_->refresh()) {
      node_.counters.add(counter::datagrams_unread_at_close, inlet_->queue().unread_count());
      released.unread = inlet_->queue().unread_by_sender();
    }
    if (line_->has_hung_up()) // A node that drains closes sockets whose clients may still read.
      abandoned_at_ = self_.now();
    hook_.stop();
    inlet_.reset();
    hang_up_watch_.reset();
    line_.reset();
    if (const std::chrono::seconds linger{state_.linger_seconds}; linger.count() == 0) {
      self_.quit();
    } else {
      conclude(outlet_.close());
      linger_timer_.start(linger);
      released.lingers = outlet_.queue().outstanding() != 0;
      charges_.note_closing();
      tidy();
    }
    rt::tell(node_.node, std::move(released));
    log::debug("{}: closed", name());
  }

  port_released farewell() const {
    return farewell_of(node_, id_, bound_ ? bound_->port : std::uint16_t{0});
  }

  bool check(const result<>& done) {
    if (!done) {
      node_.counters.add(counter::corrupt_channels);
      log::warning("{}: dropped, because its channel is corrupt: {}", name(), done.error().text);
      raise_socket_dropped(node_, id_, "its channel is corrupt: " + done.error().text);
      self_.quit();
    }
    return static_cast<bool>(done);
  }

  rt::self<handle> self_;
  node_context& node_;
  socket_id id_;
  int pid_;
  /// Sent last, when the outlet has ended its flows.
  rt::envelope<socket_ended> ended_;
  std::shared_ptr<channel::mapping> memory_;
  channel::header& state_;
  std::optional<endpoint> bound_;
  // These two and the inlet go when the client does.
  std::shared_ptr<client_line> line_;
  std::shared_ptr<void> hang_up_watch_;
  socket_memory charges_;
  partition_gate gate_;
  std::unique_ptr<socket_inlet> inlet_;
  socket_outlet outlet_;
  rt::poll_hook hook_;
  channel::look_pace pace_;
  rt::timer linger_timer_;
  /// When the last descriptor was found closed.
  std::optional<rt::clock::time_point> abandoned_at_;
  std::uint64_t stripped_to_bytes_ = 0;
  /// Unlike any that a client may remember from an earlier daemon.
  std::uint32_t armings_ = static_cast<std::uint32_t>(node_.draw());
  bool ready_is_queued_ = false;
};

} // namespace

socket_actor spawn_socket(node_context& node, open_request request) {
  return rt::spawn<socket>(*node.home, std::ref(node), std::move(request));
}

} // namespace rdsd
