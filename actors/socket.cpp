#include "actors/socket.hpp"

#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/socket_inlet.hpp"
#include "actors/socket_outlet.hpp"
#include "api/channel/token_gate.hpp"

namespace rdsd {
namespace {

class socket {
public:
  using handle = socket_actor;
  static constexpr std::string_view kind = "socket";

  socket(rt::self<handle> self, node_context& node, open_request request)
      : self_(self), node_(node), id_(request.socket), pid_(request.pid),
        ended_(node.node, {request.socket}), memory_(std::move(request.memory)),
        state_(memory_->state()), line_(std::move(request.line)),
        hang_up_watch_(line_->watch_for_hang_up(self.home(), self.reminder<hung_up>())),
        inlet_(std::make_unique<socket_inlet>(node, *memory_, *line_, id_)),
        outlet_(
            self, node, memory_, id_,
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
  /// The client's next send rings, and so finds out that nobody is there.
  ~socket() { arm_doorbell(); }

  void on(doorbell& /*message*/) { serve(); }

  void on(channel_ready& /*message*/) {
    ready_is_queued_ = false;
    serve();
  }

  void on(delivery& message) { take(message); }
  void on(local_offer& message) { take(message, self_.now()); }

  void on(flow_report& message) { conclude(outlet_.on(message)); }
  void on(local_verdict& message) { conclude(outlet_.on(message)); }
  void on(flow_congestion& message) { conclude(outlet_.on(message)); }
  void on(route_granted& message) { conclude(outlet_.on(message)); }
  void on(route_lost& message) { conclude(outlet_.on(message)); }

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
    bind(message.where);
    message.reply->error = {};
    log::debug("{}: bound", name());
  }

  void on(share_request& message) {
    if (!is_open())
      return;
    auto shared = message.which == shared_descriptor::channel ? line_->share_channel()
                                                              : line_->share_events();
    message.reply->error = shared ? failure{} : shared.error();
    if (shared)
      message.reply->attachment = std::move(*shared);
  }

  void on(hung_up& /*message*/) { close(); }

  void on(linger_expired& /*message*/) {
    const auto left = outlet_.queue().outstanding();
    node_.counters.add(counter::datagrams_in_doubt, left);
    log::warning("{}: gave up on {} unacknowledged datagrams after lingering", name(), left);
    self_.quit();
  }

  void on(status_query& message) {
    socket_status status{id_, bound_, pid_, !is_open()};
    status.send_buffer_bytes = state_.send_buffer_bytes();
    status.receive_buffer_bytes = state_.receive_buffer_bytes();
    status.unacknowledged_datagrams = outlet_.queue().outstanding();
    status.flows = outlet_.describe_flows();
    if (is_open() && check(inlet_->refresh())) {
      status.held_senders = inlet_->held_senders();
      status.congested = inlet_->queue().is_congested();
      status.unread_datagrams = inlet_->queue().unread_count();
      status.unread_bytes = inlet_->queue().unread_bytes();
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
    if (inherited.bound)
      bind(*inherited.bound);
    if (!check(inlet_->take_over(inherited.received)))
      return;
    if (line_->has_hung_up())
      return close();
    const auto signal = [this] { line_->signal_event(); };
    channel::repair_token(state_.send.event_token, signal);
    drop_ballast();
    conclude(outlet_.resume());
  }

  bool has_work() {
    return outlet_.queue().has_changes() || state_.requests != 0 || inlet_->queue().has_drained();
  }

  bool poll() {
    if (!has_work())
      return false;
    if (!std::exchange(ready_is_queued_, true))
      self_.tell(channel_ready{});
    return true;
  }

  bool park() {
    arm_doorbell();
    if (!has_work())
      return true;
    state_.doorbell = 0;
    return false;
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
  }

  void serve() {
    if (!is_open())
      return;
    const std::uint32_t requests = state_.requests == 0 ? 0 : state_.requests.exchange(0);
    const bool limits_changed = (requests & channel::request::limits_changed) != 0;
    if ((limits_changed || inlet_->queue().is_congested()) && !check(inlet_->refresh()))
      return;
    if ((requests & channel::request::drop_ballast) != 0)
      drop_ballast();
    conclude(outlet_.collect((requests & channel::request::hurry) != 0), limits_changed);
  }

  /// A parcel that is not taken goes back as `intake::closed`, after the node has heard of that.
  template <class Parcel, class... More>
  void take(Parcel& parcel, More... more) {
    if (is_open() && state_.closing != 0 && state_.closing.exchange(0) != 0 && line_->has_hung_up())
      close();
    if (is_open() && check(inlet_->refresh())) {
      keep_polling();
      inlet_->take(parcel, self_.handle(), more...);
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
    const auto [writable, event] = outlet_.queue().announce(limits_changed);
    if (writable)
      drop_ballast();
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
    port_released released{id_};
    if (inlet_->refresh()) {
      node_.counters.add(counter::datagrams_unread_at_close, inlet_->queue().unread_count());
      released.unread = inlet_->queue().unread_by_sender();
    }
    hook_.stop();
    inlet_.reset();
    hang_up_watch_.reset();
    std::exchange(line_, nullptr)->close_events();
    if (const std::chrono::seconds linger{state_.linger_seconds}; linger.count() == 0) {
      self_.quit();
    } else {
      conclude(outlet_.close());
      linger_timer_.start(linger);
    }
    rt::tell(node_.node, std::move(released));
    log::debug("{}: closed", name());
  }

  bool check(const result<>& done) {
    if (!done) {
      node_.counters.add(counter::corrupt_channels);
      log::warning("{}: dropped, because its channel is corrupt: {}", name(), done.error().text);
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
  // These three go when the client does.
  std::shared_ptr<client_line> line_;
  std::shared_ptr<void> hang_up_watch_;
  std::unique_ptr<socket_inlet> inlet_;
  socket_outlet outlet_;
  rt::poll_hook hook_;
  rt::timer linger_timer_;
  /// Unlike any that a client may remember from an earlier daemon.
  std::uint32_t armings_ = static_cast<std::uint32_t>(node_.draw());
  bool ready_is_queued_ = false;
};

} // namespace

socket_actor spawn_socket(rt::loop& home, node_context& node, open_request request) {
  return rt::spawn<socket>(home, std::ref(node), std::move(request));
}

} // namespace rdsd
