#include "actors/rdma/rdma_link.hpp"

#include "actors/events/spells.hpp"
#include "actors/link/link_base.hpp"
#include "actors/rdma/cq_poller.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/rdma/second_look.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

namespace rdsd {
namespace {

struct send_overdue {};
struct admission_overdue {};

/// One queue pair as a link. It comes up in this order:
///   dialed:   resolve address and route, be admitted, make the queues, await buffers, connect
///   accepted: read the peer's terms, be admitted, make the queues, await buffers, accept
class rdma_link final : public link_base {
public:
  using handle = link_actor_with<work_completed, post_due, cm_signalled, send_overdue,
                                 admission_overdue, worker_ended>;
  using link_base::on;

  rdma_link(rt::self<handle> self, node_context& node, open_devices& devices, dial_plan plan)
      : rdma_link(self, node, devices, plan.greeting, plan) {}

  rdma_link(rt::self<handle> self, node_context& node, open_devices& devices,
            rdma::cm_event request)
      : link_base(self, node, transport_kind::rdma, std::nullopt), self_(self), devices_(devices),
        unanswered_(true) {
    take_over(std::move(request.request));
    // An accepted link sends nothing before the peer's hello, so it need not wait for ESTABLISHED,
    // which that hello may overtake.
    if (check(connected(id_->local(), id_->remote())) && check(take_terms(request)))
      check(ask_for_admission());
  }

  void on(link_adopt& message) {
    if (is_running())
      queues_->vouch();
    link_base::on(message);
  }

  void on(admission_overdue& /*message*/) {
    if (ticket_)
      ticket_->insist();
  }

  void on(work_completed& message) {
    for (const auto& each : message.batch) {
      if (!is_running())
        return;
      check(complete(each));
    }
    node().counters.add(counter::rdma_completions, message.batch.size());
    move_on();
  }

  void on(post_due& /*message*/) {
    post_is_due_ = false;
    if (pipe_ != nullptr)
      move_on();
    else if (ticket_ && ticket_->is_admitted())
      check(make_queues());
    else if (is_running() && !has_offered_)
      check(shake_hands());
  }

  void on(cm_signalled& /*message*/) {
    if (has_failed())
      return;
    const auto event = id_->next_event();
    if (!check(event))
      return;
    if (const auto& news = *event)
      check(advance(*news));
  }

  void on(send_overdue& /*message*/) {
    if (is_running())
      watch_deadline();
  }

  void on(worker_ended& message) {
    if (!message.cause)
      node().counters.add(counter::actor_failures);
    auto cause = message.cause.value_or(failure{EIO, "its CQ poller failed"});
    fail(is_running() ? queues_->explain(std::move(cause)) : std::move(cause));
  }

  void on(handshake_overdue& message) {
    if (ticket_)
      check(result<>{failure{EBUSY, "too many RDMA links are waiting to say hello"}});
    else if (pipe_ == nullptr)
      fail({ETIMEDOUT, fmt::format("the peer did not answer over RDMA within {} ms",
                                   handshake_timeout().count())});
    link_base::on(message);
  }

private:
  /// `greeting` is a copy, because the base takes the plan.
  rdma_link(rt::self<handle> self, node_context& node, open_devices& devices, hello greeting,
            dial_plan& plan)
      : link_base(self, node, transport_kind::rdma, std::move(plan)), self_(self),
        devices_(devices) {
    auto id = rdma::cm_id::dial(greeting.from, {greeting.to, native_rdma_port},
                                node.settings.connect_timeout);
    if (check(id))
      take_over(std::move(*id));
  }

  void send(packet content) override {
    if (!is_running() || pipe_ == nullptr || content.size == 0)
      return;
    pipe_->sender().enqueue(std::move(content));
    if (pipe_->sender().queued_bytes() > max_queued_bytes)
      fail({ENOBUFS, "the peer has stopped reading"});
    else if (!std::exchange(post_is_due_, true))
      self_.tell(post_due{});
  }

  void copy_queued_packets() override {
    if (!is_running() || pipe_ == nullptr)
      return;
    pipe_->sender().return_borrowed(self_.now());
    watch_deadline();
  }

  /// A send completes only once the peer's device has it.
  bool has_room_for_turn(std::size_t bytes) override {
    return is_running() && pipe_ != nullptr && pipe_->sender().queued_bytes() == 0 &&
           pipe_->sender().posted_bytes() < turn_gauge::window_for(bytes, least_round_trip());
  }

  void shut_down() override {
    ticket_.reset();
    if (queues_)
      queues_->halt(self_.now());
    self_.quit();
  }

  /// Fails the link unless `outcome` is good.
  template <class T>
  bool check(const result<T>& outcome) {
    if (outcome)
      return true;
    if (std::exchange(unanswered_, false))
      id_->reject(rdma::encode_rejection(outcome.error().text));
    fail(outcome.error());
    return false;
  }

  bool is_running() const { return !has_failed() && queues_; }

  void take_over(std::shared_ptr<rdma::cm_id> id) {
    id_ = std::move(id);
    cm_watch_.emplace(self_.home(), id_->descriptor(), EPOLLIN, self_.reminder<cm_signalled>());
  }

  result<> advance(const rdma::cm_event& event) {
    switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      // The connection manager gives the accepted end the same.
      if (const auto tos = static_cast<std::uint8_t>(info().dialers.dscp << 2); tos != 0)
        if (auto marked = id_->set_service_type(tos); !marked)
          return marked;
      return id_->resolve_route(node().settings.connect_timeout);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      return ask_for_admission();
    case RDMA_CM_EVENT_ESTABLISHED:
      return pipe_ != nullptr ? result<>{} : finish_dialing(event);
    case RDMA_CM_EVENT_REJECTED:
      // This is also how a close looks if the peer's kernel had not yet seen the link confirmed.
      return pipe_ != nullptr ? rdma::cm_event{RDMA_CM_EVENT_DISCONNECTED}.as_failure()
                              : event.as_failure();
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
    case RDMA_CM_EVENT_ADDR_CHANGE:
      devices_.review_soon();
      return event.as_failure();
    default:
      return event.as_failure();
    }
  }

  result<> take_terms(const rdma::cm_event& event) {
    const auto offer = rdma::parse_terms(event.private_data);
    if (!offer)
      return offer.error();
    theirs_ = *offer;
    return {};
  }

  result<> ask_for_admission() {
    const auto device = devices_.of(*id_);
    if (!device)
      return device.error();
    ticket_ = std::make_unique<rdma::doorway::ticket>(
        (*device)->door(), rdma::doorway::path{id_->local().address, id_->remote().address},
        unanswered_, [link = self_.handle()] { rt::tell(link, post_due{}); });
    if (ticket_->is_admitted())
      return make_queues();
    admission_timer_.start(handshake_timeout() / 3);
    return {};
  }

  result<> make_queues() {
    admission_timer_.cancel();
    const auto link = self_.handle();
    auto given = devices_.equip(
        id_, [link] { rt::tell(link, post_due{}); },
        [link](failure cause) { rt::tell(link, worker_ended{std::move(cause)}); });
    if (!given)
      return given.error();
    queues_ = given->queues;
    queues_->keep(std::move(ticket_));
    windows_ = given->windows;
    refiller_ = given->refiller;
    rt::tell(refiller_, link_joined{queues_.get(),
                                    {self_.handle(), {failure{EIO, "its refill worker failed"}}}});
    leave_ = {refiller_, {queues_}};
    return shake_hands();
  }

  result<> shake_hands() {
    const auto ours = queues_->make_offer();
    refill_if_due();
    if (!ours)
      return {};
    has_offered_ = true;
    if (!std::exchange(unanswered_, false))
      return id_->connect(encode(*ours));
    open_pipe();
    return id_->accept(encode(*ours));
  }

  result<> finish_dialing(const rdma::cm_event& established) {
    queues_->expect_traffic();
    if (auto taken = take_terms(established); !taken)
      return taken;
    open_pipe();
    return connected(id_->local(), id_->remote());
  }

  void open_pipe() {
    pipe_ = &queues_->open_pipe(theirs_);
    retire_poller_ = {spawn_cq_poller(self_.home(), queues_, self_.handle()), {}};
  }

  result<> complete(const rdma::completion& done) {
    if (done.what == rdma::completion::kind::failed)
      return failure{EIO, fmt::format("RDMA transfer failed: {}", done.cause)};
    if (done.what == rdma::completion::kind::sent) {
      pipe_->sender().on_sent(done.id);
      return {};
    }
    const auto assembled = pipe_->on_received(
        done.received_bytes, has_hello() ? SIZE_MAX : link_opening::max_input_bytes);
    if (!assembled)
      return assembled.error();
    const auto& whole = *assembled;
    if (whole && received(whole->owner, whole->bytes) != whole->bytes.size())
      return failure{EPROTO, "RDMA packet ends in the middle of a frame"};
    return {};
  }

  void refill_if_due() {
    if (queues_->pool().take_refill_request())
      rt::tell(refiller_, refill_wanted{});
  }

  /// Posts whatever can go now, and asks for a refill if one is due.
  void move_on() {
    if (!is_running())
      return;
    const auto posted = pipe_->post(self_.now());
    refill_if_due();
    auto& counters = node().counters;
    if (const auto registered = windows_->take_registrations(); registered != 0) {
      counters.add(counter::rdma_channel_registrations, registered);
      devices_.keep_sweeping();
    }
    if (!check(posted))
      return;
    if (!posted->lacks_credits || posted->sends > posted->grants)
      stall_.reset();
    if (posted->lacks_credits && !stall_)
      stall_.emplace(node(), info().local.address, info().remote.address);
    counters.add(counter::rdma_doorbells, posted->sends == 0 ? 0 : 1);
    counters.add(counter::rdma_sends, posted->sends);
    counters.add(counter::rdma_sends_inline, posted->inline_sends);
    counters.add(counter::rdma_sends_signalled, posted->signalled_sends);
    counters.add(counter::rdma_credit_updates, posted->grants);
    counters.add(counter::rdma_bytes_zero_copy, posted->zero_copy_bytes);
    counters.add(counter::rdma_bytes_copied, posted->copied_bytes);
    if (!send_timer_.is_running())
      watch_deadline();
    offer_turn();
  }

  void watch_deadline() {
    constexpr auto never = rt::clock::time_point::max();
    const auto for_packets = pipe_->sender().deadline().value_or(never);
    const auto for_loans = pipe_->sender().recall_deadline().value_or(never);
    const auto next = second_look_.review(std::min(for_packets, for_loans), self_.now());
    if (!next && for_packets <= for_loans)
      fail({ETIMEDOUT, fmt::format("the peer has taken nothing for {} s", //
                                   rdma::send_timeout.count())});
    else if (!next)
      fail({ETIMEDOUT, fmt::format("the device has not sent what was withdrawn {} ms ago",
                                   rdma::recall_timeout.count())});
    else if (*next != never)
      send_timer_.start(*next - self_.now());
  }

  rt::self<handle> self_;
  open_devices& devices_;
  std::shared_ptr<rdma::cm_id> id_;
  std::optional<rt::watch> cm_watch_;
  /// The peer asked to connect, and has been neither accepted nor rejected.
  bool unanswered_ = false;
  bool post_is_due_ = false;
  bool has_offered_ = false;
  rdma::terms theirs_;
  /// Here until there are queues to keep it.
  std::unique_ptr<rdma::doorway::ticket> ticket_;
  std::shared_ptr<rdma::channel_windows> windows_;
  std::shared_ptr<rdma::link_queues> queues_;
  /// In `queues_`, and valid until the link fails.
  rdma::packet_pipe* pipe_ = nullptr;
  refill_actor refiller_;
  rt::envelope<link_left> leave_;
  rt::envelope<retire> retire_poller_;
  rdma::second_look second_look_;
  std::optional<credit_spell> stall_;
  rt::timer admission_timer_{self_.home(), self_.reminder<admission_overdue>()};
  rt::timer send_timer_{self_.home(), self_.reminder<send_overdue>()};
};

} // namespace

void spawn_dialed_rdma_link(rt::loop& home, node_context& node, open_devices& devices,
                            dial_plan plan) {
  rt::spawn<rdma_link>(home, std::ref(node), std::ref(devices), std::move(plan));
}

void spawn_accepted_rdma_link(rt::loop& home, node_context& node, open_devices& devices,
                              rdma::cm_event request) {
  rt::spawn<rdma_link>(home, std::ref(node), std::ref(devices), std::move(request));
}

} // namespace rdsd
