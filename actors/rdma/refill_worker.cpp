#include "actors/rdma/refill_worker.hpp"

#include "actors/runtime/spawn.hpp"

namespace rdsd {
namespace {

class refill_worker {
public:
  using handle = refill_actor;
  static constexpr std::string_view kind = "refill worker";

  refill_worker(rt::self<handle> self, counter_set& counters,
                std::unique_ptr<rdma::receive_ring> ring, rt::actor_of<ring_refilled> link,
                rt::envelope<worker_ended> ended)
      : self_(self), counters_(counters), ring_(std::move(ring)), link_(std::move(link)),
        ended_(std::move(ended)) {
    self.tell(refill_wanted{});
  }

  void on(refill_wanted& message) {
    const auto posted = ring_->refill(message.used);
    if (!posted) {
      ended_->cause = posted.error();
      self_.quit();
      return;
    }
    counters_.add(counter::rdma_refills);
    if (!ring_->is_full_size())
      counters_.add(counter::rdma_refills_capped);
    rt::tell(link_, ring_refilled{*posted});
  }

  void on(retire& /*message*/) { self_.quit(); }

private:
  rt::self<handle> self_;
  counter_set& counters_;
  std::unique_ptr<rdma::receive_ring> ring_;
  rt::actor_of<ring_refilled> link_;
  rt::envelope<worker_ended> ended_;
};

} // namespace

refill_actor spawn_refill_worker(rt::loop& home, counter_set& counters,
                                 std::unique_ptr<rdma::receive_ring> ring,
                                 rt::actor_of<ring_refilled, worker_ended> link) {
  rt::envelope<worker_ended> ended{link, {}};
  return rt::spawn<refill_worker>(home, std::ref(counters), std::move(ring), std::move(link),
                                  std::move(ended));
}

} // namespace rdsd
