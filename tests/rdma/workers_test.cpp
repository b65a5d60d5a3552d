#include "actors/rdma/cq_poller.hpp"
#include "actors/rdma/refill_worker.hpp"
#include "actors/runtime/system.hpp"
#include "tests/rdma/fake_device.hpp"
#include "tests/rdma/recorder.hpp"

#include <gmock/gmock.h>
#include <sys/eventfd.h>

namespace rdsd::rdma::test {
namespace {

using testing::ElementsAre;

/// Like a real queue, it raises one event per arming, and none for what came before.
struct fake_source final : completion_source {
  void add(std::uint64_t id) {
    ready.push_back({completion::kind::sent, id});
    if (std::exchange(armed, false))
      eventfd_write(events.get(), 1);
  }

  result<> poll(std::vector<completion>& out) override {
    out.insert(out.end(), ready.begin(), ready.end());
    ready.clear();
    return broken ? failure{EIO, "broken"} : result<>{};
  }
  result<> arm() override {
    if (const auto act = std::exchange(before_arming, nullptr))
      act();
    armed = true;
    return {};
  }
  int descriptor() const override { return events.get(); }
  result<> take_events() override {
    eventfd_t count = 0;
    if (eventfd_read(events.get(), &count) == 0)
      after_event();
    return {};
  }

  unique_fd events{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::vector<completion> ready;
  bool armed = false;
  bool broken = false;
  std::function<void()> before_arming;
  std::function<void()> after_event;
};

struct rdma_workers : testing::Test {
  ~rdma_workers() override { actors.end_actors(); }

  void take(work_completed& message) {
    heard.push_back(std::to_string(message.batch.size()) + " completed");
  }
  void take(worker_ended& message) {
    heard.push_back(message.cause ? message.cause->text : "failed");
  }

  /// Runs all that needs no descriptor.
  void settle() {
    while (actors.ready_count() > 0 || home.is_polling()) {
      home.advance_to(home.now());
      while (actors.ready_count() > 0)
        actors.step(0);
    }
  }

  /// Runs the loop until the poller has taken one event.
  void wake_up() {
    rt::timer give_up{home, [&] { source->after_event(); }};
    give_up.start(std::chrono::minutes{1});
    source->after_event = [&] { home.stop(); };
    home.run();
    EXPECT_TRUE(give_up.is_running());
    settle();
  }

  /// Starts a worker for `side`, with `end` as its one link.
  refill_actor start_refill_worker(const link_end& end) {
    auto worker = spawn_refill_worker(home, counters, side->pool);
    rt::tell(worker, link_joined{end.queues.get(), {link, {failure{EIO, "gone"}}}});
    settle();
    return worker;
  }

  std::vector<std::string> heard;
  counter_set counters;
  std::shared_ptr<fake_source> source = std::make_shared<fake_source>();
  std::shared_ptr<receiving_side> side = std::make_shared<receiving_side>(make_pool(), 8);
  rt::system actors;
  rt::loop& home = actors.at();
  using link_handle = rt::actor_of<work_completed, worker_ended>;
  link_handle link = spawn_recorder<link_handle>(home, *this);
};

TEST_F(rdma_workers, a_completion_between_the_last_poll_and_arming_is_not_stranded) {
  source->before_arming = [&] { source->add(1); };
  spawn_cq_poller(home, source, link);
  settle();
  EXPECT_THAT(heard, ElementsAre("1 completed"));
  EXPECT_TRUE(source->armed);
}

TEST_F(rdma_workers, a_sleeping_poller_wakes_hands_over_one_batch_and_arms_again) {
  spawn_cq_poller(home, source, link);
  settle();
  for (std::uint64_t id = 0; id < 50; ++id)
    source->add(id);
  wake_up();
  EXPECT_THAT(heard, ElementsAre("50 completed"));
  EXPECT_TRUE(source->armed);
}

TEST_F(rdma_workers, a_wake_up_with_an_empty_queue_is_harmless) {
  spawn_cq_poller(home, source, link);
  settle();
  source->add(1);
  source->ready.clear();
  wake_up();
  EXPECT_THAT(heard, ElementsAre());
  EXPECT_TRUE(source->armed);
}

TEST_F(rdma_workers, a_broken_queue_is_reported_after_what_it_still_gave) {
  source->add(1);
  source->broken = true;
  spawn_cq_poller(home, source, link);
  settle();
  EXPECT_THAT(heard, ElementsAre("1 completed", "broken"));
}

TEST_F(rdma_workers, the_refill_worker_replaces_what_was_used_and_reports_a_failed_post) {
  link_pair pair{make_ring(), side};
  const auto worker = start_refill_worker(pair.b);
  const auto use_one_and_refill = [&](auto message) {
    pair.a.send(data_packet("x"));
    EXPECT_TRUE(pair.a.transmit_to(pair.b) && pair.b.complete());
    rt::tell(worker, message);
    settle();
    return side->pool->free();
  };
  EXPECT_EQ(use_one_and_refill(refill_wanted{}), 0U);
  EXPECT_EQ(use_one_and_refill(limit_reached{}), 0U);
  EXPECT_EQ(counters[counter::rdma_limit_events], 1U);
  side->queue->capacity = 0;
  EXPECT_EQ(use_one_and_refill(refill_wanted{}), 1U);
  EXPECT_THAT(heard, ElementsAre("refused"));
}

TEST_F(rdma_workers, a_refill_worker_that_fails_closes_its_pool_and_tells_its_links) {
  const link_end end{side};
  const auto worker = start_refill_worker(end);
  actors.kill("refill worker", 0);
  rt::tell(worker, limit_reached{});
  settle();
  EXPECT_THAT(heard, ElementsAre("gone"));
  EXPECT_TRUE(side->pool->is_closed());
  EXPECT_EQ(counters[counter::actor_failures], 1U);
  EXPECT_EQ(counters[counter::rdma_receive_buffers_removed], side->pool->size());
}

TEST_F(rdma_workers, the_refill_worker_detaches_a_link_and_ends_with_the_last_of_a_closed_pool) {
  link_pair pair{make_ring(), side};
  const auto worker = start_refill_worker(pair.b);
  rt::tell(worker, link_left{std::move(pair.b.queues)});
  settle();
  EXPECT_EQ(side->pool->seats(), 1U);
  home.advance_to(home.now() + detach_timeout);
  settle();
  EXPECT_EQ(side->pool->seats(), 0U);
  EXPECT_EQ(actors.count("refill worker"), 0U);
  EXPECT_EQ(counters[counter::actor_failures], 0U);
}

} // namespace
} // namespace rdsd::rdma::test
