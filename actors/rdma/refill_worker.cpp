#include "actors/rdma/refill_worker.hpp"

#include "actors/runtime/spawn.hpp"

#include <map>

namespace rdsd {
namespace {

/// How often the completion queues of halted links are looked at.
constexpr std::chrono::milliseconds detach_interval{2};

struct detach_due {};

class refill_worker {
public:
  using handle =
      rt::actor_of<refill_wanted, link_joined, link_left, limit_reached, device_lost, detach_due>;
  static constexpr std::string_view kind = "refill worker";

  refill_worker(rt::self<handle> self, counter_set& counters,
                std::shared_ptr<rdma::receive_pool> pool, bool is_capped)
      : self_(self), counters_(counters), pool_(std::move(pool)), is_capped_(is_capped) {}
  refill_worker(const refill_worker&) = delete;
  refill_worker& operator=(const refill_worker&) = delete;

  ~refill_worker() {
    pool_->close();
    counters_.add(counter::rdma_receive_buffers_removed, counted_size_);
    counters_.add(counter::actor_failures, has_quit_ ? 0 : 1);
  }

  void on(refill_wanted& /*message*/) { refill(); }

  void on(link_joined& message) {
    links_[message.queues] = std::move(message.ended);
    refill();
  }

  void on(link_left& message) {
    links_.erase(message.queues.get());
    leaving_.push_back(std::move(message.queues));
    detach();
  }

  void on(detach_due& /*message*/) { detach(); }

  void on(limit_reached& /*message*/) {
    counters_.add(counter::rdma_limit_events);
    pool_->on_limit_event();
    refill();
  }

  void on(device_lost& message) { give_up(message.cause); }

private:
  void refill() {
    const auto chains = pool_->refill();
    const auto before = std::exchange(counted_size_, pool_->size());
    if (counted_size_ > before)
      counters_.add(counter::rdma_receive_buffers_added, counted_size_ - before);
    else
      counters_.add(counter::rdma_receive_buffers_removed, before - counted_size_);
    if (!chains)
      return give_up(chains.error());
    counters_.add(counter::rdma_refills, *chains);
    counters_.add(counter::rdma_refills_capped, is_capped_ ? *chains : 0);
  }

  void detach() {
    const auto detached =
        std::erase_if(leaving_, [&](const auto& each) { return each->detach(self_.now()); });
    if (!leaving_.empty() && !detach_timer_.is_running())
      detach_timer_.start(detach_interval);
    if (pool_->is_closed() && pool_->seats() == 0)
      quit();
    else if (detached > 0 || pool_->take_refill_request())
      refill();
  }

  void give_up(const failure& cause) {
    for (auto& [queues, ended] : links_)
      ended->cause = cause;
    quit();
  }

  void quit() {
    has_quit_ = true;
    self_.quit();
  }

  rt::self<handle> self_;
  counter_set& counters_;
  std::shared_ptr<rdma::receive_pool> pool_;
  bool is_capped_;
  std::map<const rdma::link_queues*, rt::envelope<worker_ended>> links_;
  std::vector<std::shared_ptr<rdma::link_queues>> leaving_;
  std::size_t counted_size_ = 0;
  bool has_quit_ = false;
  rt::timer detach_timer_{self_.home(), self_.reminder<detach_due>()};
};

} // namespace

refill_actor spawn_refill_worker(rt::loop& home, counter_set& counters,
                                 std::shared_ptr<rdma::receive_pool> pool, bool is_capped) {
  return rt::spawn<refill_worker>(home, std::ref(counters), std::move(pool), is_capped);
}

} // namespace rdsd
