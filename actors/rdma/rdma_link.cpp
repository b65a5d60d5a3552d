#include "actors/rdma/rdma_link.hpp"

#include "actors/link_base.hpp"
#include "actors/rdma/cq_poller.hpp"
#include "actors/rdma/refill_worker.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/rdma/packet_pipe.hpp"
#include "transport/rdma/queue_pair.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

namespace rdsd {
namespace {

struct cm_signalled {};
struct send_overdue {};

/// One queue pair as a link. It comes up in this order:
///   dialed:   resolve the address and the route, make the queues, fill the ring, connect
///   accepted: read the peer's terms, make the queues, fill the ring, accept
class rdma_link final : public link_base {
public:
  using handle =
      link_actor_with<work_completed, ring_refilled, cm_signalled, send_overdue, worker_ended>;
  using link_base::on;

  rdma_link(rt::self<handle> self, node_context& node, rdma::device_set& devices, dial_plan plan)
      : rdma_link(self, node, devices, plan.greeting, plan) {}

  rdma_link(rt::self<handle> self, node_context& node, rdma::device_set& devices,
            rdma::cm_event request)
      : link_base(self, node, transport_kind::rdma, std::nullopt), self_(self), devices_(devices),
        unanswered_(true) {
    take_over(std::move(request.request));
    // An accepted link sends nothing before the peer's hello, so it need not wait for ESTABLISHED,
    // which that hello may overtake.
    connected(id_->local(), id_->remote());
    if (check(take_terms(request)))
      check(make_queues());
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

  void on(ring_refilled& message) {
    if (!is_running())
      return;
    if (!pipe_) {
      check(shake_hands(message.posted));
      return;
    }
    pipe_->on_refilled(message.posted);
    move_on();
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
    fail(message.cause.value_or(failure{EIO, "its CQ poller or refill worker failed"}));
  }

  void on(handshake_overdue& message) {
    if (!pipe_)
      fail({ETIMEDOUT, fmt::format("the peer did not answer over RDMA within {} ms",
                                   node().settings.connect_timeout.count())});
    link_base::on(message);
  }

private:
  /// `greeting` is a copy, because the base takes the plan.
  rdma_link(rt::self<handle> self, node_context& node, rdma::device_set& devices, hello greeting,
            dial_plan& plan)
      : link_base(self, node, transport_kind::rdma, std::move(plan)), self_(self),
        devices_(devices) {
    auto id = rdma::cm_id::dial(greeting.from, {greeting.to, native_rdma_port},
                                node.settings.connect_timeout);
    if (check(id))
      take_over(std::move(*id));
  }

  void send(packet content) override {
    if (!is_running() || !pipe_ || content.size == 0)
      return;
    pipe_->sender().enqueue(std::move(content));
    if (pipe_->sender().queued_bytes() > max_queued_bytes)
      fail({ENOBUFS, "the peer has stopped reading"});
    move_on();
  }

  void copy_queued_packets() override {
    if (pipe_)
      pipe_->sender().return_borrowed();
  }

  void shut_down() override {
    if (pipe_)
      pipe_->sender().stop();
    else if (queue_)
      std::ignore = queue_->stop(); // Only the ring has buffers posted, and it asks again.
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

  /// A refill worker that fails stops the queue and frees the ring before we hear of it.
  bool is_running() const { return !has_failed() && queue_ && !queue_->is_stopped(); }

  void take_over(std::shared_ptr<rdma::cm_id> id) {
    id_ = std::move(id);
    cm_watch_.emplace(self_.home(), id_->descriptor(), EPOLLIN, self_.reminder<cm_signalled>());
  }

  result<> advance(const rdma::cm_event& event) {
    switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      return id_->resolve_route(node().settings.connect_timeout);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      return make_queues();
    case RDMA_CM_EVENT_ESTABLISHED:
      return pipe_ ? result<>{} : finish_dialing(event);
    case RDMA_CM_EVENT_REJECTED:
      // This is also how a close looks if the peer's kernel had not yet seen the link confirmed.
      return pipe_ ? rdma::cm_event{RDMA_CM_EVENT_DISCONNECTED}.as_failure() : event.as_failure();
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

  result<> make_queues() {
    const auto device = devices_.open(id_->get()->verbs);
    if (!device)
      return device.error();
    pool_ = device->pool;
    auto sending = rdma::send_accounts::open(pool_);
    if (!sending)
      return sending.error();
    auto receiving = rdma::buffer_account::open(pool_, rdma::receive_buffers);
    if (!receiving)
      return receiving.error();
    const auto queue = rdma::queue_pair::create(id_, *device);
    if (!queue)
      return queue.error();
    queue_ = *queue;
    send_accounts_ = std::move(*sending);
    refiller_ = spawn_refill_worker(
        self_.home(), node().counters,
        std::make_unique<rdma::receive_ring>(queue_, std::move(*receiving)), self_.handle());
    retire_refiller_ = {refiller_, {}};
    return {};
  }

  result<> shake_hands(std::uint32_t receives) {
    ours_ = {static_cast<std::uint16_t>(receives), rdma::buffer_bytes};
    if (!std::exchange(unanswered_, false))
      return id_->connect(encode(ours_));
    open_pipe();
    return id_->accept(encode(ours_));
  }

  result<> finish_dialing(const rdma::cm_event& established) {
    if (auto taken = take_terms(established); !taken)
      return taken;
    open_pipe();
    connected(id_->local(), id_->remote());
    return {};
  }

  void open_pipe() {
    pipe_ = std::make_unique<rdma::packet_pipe>(queue_, std::move(send_accounts_), ours_, theirs_);
    retire_poller_ = {spawn_cq_poller(self_.home(), queue_->completions(), self_.handle()), {}};
  }

  result<> complete(const rdma::completion& done) {
    if (done.what == rdma::completion::kind::failed)
      return failure{EIO, fmt::format("RDMA transfer failed: {}", done.cause)};
    if (done.what == rdma::completion::kind::sent) {
      pipe_->sender().on_sent(done.id);
      return {};
    }
    const auto buffer = pool_->bytes(static_cast<rdma::buffer_id>(done.id));
    const auto assembled = pipe_->on_received(buffer.first(done.received_bytes));
    if (!assembled)
      return assembled.error();
    const auto& whole = *assembled;
    if (whole && received(whole->owner, whole->bytes) != whole->bytes.size())
      return failure{EPROTO, "RDMA packet ends in the middle of a frame"};
    return {};
  }

  /// Asks for a refill if one is due, and posts whatever can go now.
  void move_on() {
    if (!is_running())
      return;
    if (const auto used = pipe_->take_refill_request(); used != 0)
      rt::tell(refiller_, refill_wanted{used});
    const auto posted = pipe_->post(self_.now());
    if (!check(posted))
      return;
    auto& counters = node().counters;
    counters.add(counter::rdma_doorbells, posted->sends == 0 ? 0 : 1);
    counters.add(counter::rdma_sends, posted->sends);
    counters.add(counter::rdma_sends_inline, posted->inline_sends);
    counters.add(counter::rdma_sends_signalled, posted->signalled_sends);
    counters.add(counter::rdma_credit_updates, posted->grants);
    if (!send_timer_.is_running())
      watch_deadline();
  }

  void watch_deadline() {
    const auto deadline = pipe_->sender().deadline();
    if (deadline && *deadline > self_.now())
      send_timer_.start(*deadline - self_.now());
    else if (deadline)
      fail({ETIMEDOUT, fmt::format("the peer has taken nothing for {} s", //
                                   rdma::send_timeout.count())});
  }

  rt::self<handle> self_;
  rdma::device_set& devices_;
  std::shared_ptr<rdma::cm_id> id_;
  std::optional<rt::watch> cm_watch_;
  /// The peer asked to connect, and has been neither accepted nor rejected.
  bool unanswered_ = false;
  rdma::terms ours_;
  rdma::terms theirs_;
  std::shared_ptr<rdma::buffer_pool> pool_;
  std::shared_ptr<rdma::queue_pair> queue_;
  /// Held here from `make_queues` until there is a pipe.
  rdma::send_accounts send_accounts_;
  std::unique_ptr<rdma::packet_pipe> pipe_;
  refill_actor refiller_;
  rt::envelope<retire> retire_refiller_;
  rt::envelope<retire> retire_poller_;
  rt::timer send_timer_{self_.home(), self_.reminder<send_overdue>()};
};

} // namespace

void spawn_dialed_rdma_link(rt::loop& home, node_context& node, rdma::device_set& devices,
                            dial_plan plan) {
  rt::spawn<rdma_link>(home, std::ref(node), std::ref(devices), std::move(plan));
}

void spawn_accepted_rdma_link(rt::loop& home, node_context& node, rdma::device_set& devices,
                              rdma::cm_event request) {
  rt::spawn<rdma_link>(home, std::ref(node), std::ref(devices), std::move(request));
}

} // namespace rdsd
