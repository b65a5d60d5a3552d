#include "actors/rdma/kernel_rdma_link.hpp"

#include "actors/kernel/kernel_link_base.hpp"
#include "actors/rdma/cq_poller.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/rdma/kernel_terms.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

namespace rdsd {
namespace {

struct pulse_due {};

/// One queue pair to Linux's own RDS. It comes up in this order:
///   dialed:   resolve the address and the route, make the rings, connect, await the answer
///   accepted: read the request, make the rings, accept, await the confirmation
class kernel_rdma_link final : public kernel_link_base {
public:
  using handle = kernel_link_actor_with<work_completed, post_due, cm_signalled, pulse_due,
                                        patience_over, worker_ended>;
  using kernel_link_base::on;

  kernel_rdma_link(rt::self<handle> self, kernel_rdma_site& site, const connection_key& key,
                   rt::envelope<dial_ended> ended)
      : kernel_link_base(self, site.node, transport_kind::rdma, std::move(ended)), self_(self),
        site_(site), key_(key) {
    auto id = rdma::cm_id::dial(key.local, {key.remote, rdma::kernel_port(key.remote.is_v4())},
                                node().settings.connect_timeout, rdma::cm_dialect::kernel);
    if (check(id))
      take_over(std::move(*id));
  }

  kernel_rdma_link(rt::self<handle> self, kernel_rdma_site& site, rdma::cm_event request)
      : kernel_link_base(self, site.node, transport_kind::rdma, {}), self_(self), site_(site) {
    take_over(std::move(request.request));
    if (const auto accepted = accept(request.private_data); !accepted) {
      id_->reject(rdma::kernel_rejection());
      fail(accepted.error());
    }
  }

  ~kernel_rdma_link() override { let_go(); }

  void on(work_completed& message) {
    node().counters.add(counter::rdma_completions, message.batch.size());
    for (const auto& each : message.batch)
      if (!has_failed())
        check(complete(each));
    hand_over();
    refill();
    post();
    end_if_drained();
  }

  void on(post_due& /*message*/) {
    post_is_due_ = false;
    post();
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

  /// The kernel has no heartbeat, and only a send finds out that it has gone.
  void on(pulse_due& /*message*/) {
    if (has_failed())
      return;
    const auto completed = rings_->sends_completed();
    const bool has_moved = std::exchange(completed_at_pulse_, completed) != completed;
    stalled_for_ = has_moved || !rings_->is_sending() ? decltype(stalled_for_){}
                                                      : stalled_for_ + pulse_interval();
    if (stalled_for_ >= rdma::send_timeout)
      return fail({ETIMEDOUT,
                   fmt::format("the peer has taken nothing for {} s", rdma::send_timeout.count())});
    pulse_timer_.start(pulse_interval());
    if (!has_moved && !rings_->is_sending()) {
      outgoing_.repeat_ack();
      post();
    }
  }

  void on(patience_over& /*message*/) { fail(cause_); }

  void on(worker_ended& message) {
    if (!message.cause)
      node().counters.add(counter::actor_failures);
    fail(message.cause.value_or(failure{EIO, "its CQ poller failed"}));
  }

private:
  /// A closing link takes only acks, and then lets its own last ack out.
  enum class stage : std::uint8_t { open, proving, draining };

  void send(packet content) override {
    outgoing_.enqueue(std::move(content));
    if (outgoing_.queued_bytes() > max_queued_bytes)
      fail({ENOBUFS, "the peer has stopped reading"});
    else if (!std::exchange(post_is_due_, true))
      self_.tell(post_due{});
  }

  void copy_queued_packets() override { outgoing_.return_borrowed(); }

  void set_paused(bool paused) override {
    if (has_failed() || std::exchange(is_paused_, paused) == paused)
      return;
    queue_->set_unready_delay(paused ? rdma::unready_delay::long_wait : rdma::unready_delay::brief);
    refill();
  }

  /// Nothing needs reading out: the kernel sends again whatever we have not acknowledged.
  void close(failure cause) override {
    if (stage_ != stage::open) {
      stage_ = stage::draining;
      return end_if_drained();
    }
    // A link that is not let in waits too: a kernel would come straight back.
    stage_ = stage::proving;
    cause_ = std::move(cause);
    announce_closing();
    patience_.start(close_patience);
  }

  void end_if_drained() {
    if (stage_ == stage::draining && !has_failed() && outgoing_.is_empty() &&
        !(rings_ && rings_->is_sending()))
      fail(cause_);
  }

  void shut_down() override {
    let_go();
    outgoing_ = {};
    self_.quit();
  }

  void let_go() {
    if (const auto entry = std::exchange(registration_, std::nullopt))
      site_.accepted.erase(*entry);
    if (rings_)
      node().counters.add(counter::rdma_receive_buffers_removed, rings_->receiving());
    rings_.reset();
  }

  /// Fails the link unless `outcome` is good.
  template <class T>
  bool check(const result<T>& outcome) {
    if (!outcome)
      fail(outcome.error());
    return bool{outcome};
  }

  std::chrono::milliseconds pulse_interval() const {
    return std::min({node().settings.probe_interval, node().settings.peer_timeout,
                     std::chrono::milliseconds{rdma::send_timeout} / 2});
  }

  void take_over(std::shared_ptr<rdma::cm_id> id) {
    id_ = std::move(id);
    cm_watch_.emplace(self_.home(), id_->descriptor(), EPOLLIN, self_.reminder<cm_signalled>());
  }

  result<> advance(const rdma::cm_event& event) {
    switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      if (auto marked = id_->set_service_type(key_.traffic_class); !marked)
        return marked;
      return id_->resolve_route(node().settings.connect_timeout);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      return connect();
    case RDMA_CM_EVENT_ESTABLISHED:
      return come_up(event);
    case RDMA_CM_EVENT_REJECTED:
      if (!was_dialed() || retire_poller_)
        return rdma::cm_event{RDMA_CM_EVENT_DISCONNECTED}.as_failure();
      if (rdma::is_kernel_rejection(event.private_data))
        return failure{EALREADY, "the peer declined an RDMA link in the kernel's dialect"};
      return event.as_failure();
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
    case RDMA_CM_EVENT_ADDR_CHANGE:
      site_.devices.review_soon();
      return event.as_failure();
    default:
      return event.as_failure();
    }
  }

  result<> connect() {
    // A kernel that is asked for a second link drops the first, and dials again at once.
    if (site_.accepted.contains(key_))
      return failure{EALREADY, "the kernel has dialed first"};
    if (auto made = make_rings(); !made)
      return made;
    return id_->connect(rdma::kernel_request(key_));
  }

  result<> accept(byte_view request) {
    if (auto welcome = arrived_from(id_->remote()); !welcome)
      return welcome;
    const auto agreed =
        rdma::answer_kernel_request(request, id_->local().address, id_->remote().address);
    if (!agreed)
      return agreed.error();
    key_ = agreed->key;
    if (auto made = make_rings(); !made)
      return made;
    registration_ = site_.accepted.insert(key_);
    return id_->accept(agreed->reply);
  }

  result<> make_rings() {
    const auto device = site_.devices.of(*id_);
    if (!device)
      return device.error();
    auto given = (*device)->equip_for_kernel(id_, self_.handle());
    site_.devices.check_memory(*id_, given ? failure{} : given.error());
    if (!given)
      return given.error();
    queue_ = std::move(given->queue);
    rings_ = std::move(given->rings);
    node().counters.add(counter::rdma_receive_buffers_added, rings_->receiving());
    const auto filled = rings_->refill();
    return filled ? result<>{} : filled.error();
  }

  result<> come_up(const rdma::cm_event& event) {
    if (auto spoken =
            was_dialed() ? rdma::check_kernel_reply(event.private_data, key_) : result<>{};
        !spoken)
      return spoken;
    // The poller keeps the queue pair's object, and with that the device, for as long as it polls.
    retire_poller_ = {
        spawn_cq_poller(self_.home(), {queue_, queue_->completions().get()}, self_.handle()), {}};
    pulse_timer_.start(pulse_interval());
    established(key_, id_->local(), id_->remote());
    return {};
  }

  result<> complete(const rdma::completion& done) {
    if (done.what == rdma::completion::kind::failed)
      return failure{EIO, fmt::format("RDMA transfer failed: {}", done.cause)};
    if (done.what == rdma::completion::kind::sent) {
      rings_->on_sent(done.id);
      return {};
    }
    const auto content = incoming_.take(rings_->on_received(done.received_bytes));
    if (!content)
      return content.error();
    acknowledged(content->ack);
    if (stage_ == stage::open)
      received(content->stream);
    return {};
  }

  void refill() {
    if (has_failed() || is_paused_)
      return;
    if (const auto chains = rings_->refill(); check(chains))
      node().counters.add(counter::rdma_refills, *chains);
  }

  void post() {
    if (has_failed())
      return;
    const auto chain = rings_->post(outgoing_);
    if (!check(chain) || chain->sends == 0)
      return;
    auto& counters = node().counters;
    counters.add(counter::rdma_doorbells);
    counters.add(counter::rdma_sends, chain->sends);
    counters.add(counter::rdma_sends_inline, chain->inline_sends);
    counters.add(counter::rdma_sends_signalled, chain->signalled_sends);
    counters.add(counter::rdma_bytes_copied, chain->bytes);
  }

  rt::self<handle> self_;
  kernel_rdma_site& site_;
  connection_key key_;
  stage stage_ = stage::open;
  /// Why it is closing.
  failure cause_;
  bool is_paused_ = true;
  bool post_is_due_ = false;
  std::optional<std::multiset<connection_key>::iterator> registration_;
  std::shared_ptr<rdma::cm_id> id_;
  std::optional<rt::watch> cm_watch_;
  std::shared_ptr<rdma::queue_pair> queue_;
  std::shared_ptr<rdma::kernel_rings> rings_;
  rdma::frame_cutter outgoing_;
  rdma::frame_joiner incoming_;
  rt::envelope<retire> retire_poller_;
  std::uint64_t completed_at_pulse_ = 0;
  /// Counted in pulses, so that a daemon that was stopped does not blame its peer.
  std::chrono::milliseconds stalled_for_{};
  rt::timer pulse_timer_{self_.home(), self_.reminder<pulse_due>()};
  rt::timer patience_{self_.home(), self_.reminder<patience_over>()};
};

} // namespace

void spawn_dialed_kernel_rdma_link(kernel_rdma_site& site, const connection_key& key,
                                   rt::envelope<dial_ended> ended) {
  rt::spawn<kernel_rdma_link>(site.home, std::ref(site), key, std::move(ended));
}

void spawn_accepted_kernel_rdma_link(kernel_rdma_site& site, rdma::cm_event request) {
  rt::spawn<kernel_rdma_link>(site.home, std::ref(site), std::move(request));
}

} // namespace rdsd
