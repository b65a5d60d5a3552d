#include "tests/rdma/fake_device.hpp"

#include <gmock/gmock.h>

namespace rdsd::rdma::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct rdma_send_slots : testing::Test {
  std::uint64_t take(const std::string& name) {
    return slots.take(strand::data, {}, [this, name](bool succeeded) {
      calls.push_back(name + (succeeded ? " sent" : " failed"));
    });
  }

  std::vector<std::string> calls;
  send_slots slots;
};

TEST_F(rdma_send_slots, every_handler_runs_exactly_once) {
  take("unsignalled");
  const auto signalled = take("signalled");
  const auto last = take("last");
  slots.complete(signalled);
  slots.complete(signalled);
  slots.fail_all(true);
  slots.fail_all(true);
  slots.complete(last);
  EXPECT_THAT(calls, ElementsAre("unsignalled sent", "signalled sent", "last failed"));
}

TEST_F(rdma_send_slots, an_id_that_is_not_in_flight_touches_nothing) {
  const auto old = take("old");
  slots.complete(old);
  for (std::size_t i = 1; i < send_queue_depth; ++i)
    slots.complete(take("filler"));
  calls.clear();
  const auto in_the_same_slot = take("new");
  slots.complete(old);
  slots.complete(in_the_same_slot + 1);
  EXPECT_THAT(calls, IsEmpty());
}

TEST_F(rdma_send_slots, a_handler_can_take_the_slot_that_it_came_from) {
  std::uint64_t successor = 0;
  const auto first = slots.take(strand::data, {}, [&](bool) {
    ASSERT_TRUE(slots.has_free(strand::data));
    successor = take("successor");
  });
  while (slots.has_free(strand::data))
    slots.take(strand::data, {}, nullptr);
  slots.complete(first);
  EXPECT_FALSE(slots.has_free(strand::data));
  slots.complete(successor);
  EXPECT_THAT(calls, ElementsAre("successor sent"));
}

} // namespace
} // namespace rdsd::rdma::test
