// Pages that the node gives back under a client's feet.
#include "api/channel/node/idle_pages.hpp"
#include "tests/channel/rig.hpp"

#include <thread>

namespace rdsd::test {
namespace {

using namespace channel;

constexpr std::uint32_t beyond_free_area = 4 * free_area_bytes;

std::vector<std::string> acknowledged_payloads(channel_rig& rig) {
  std::vector<std::string> payloads;
  rig.serve([&](const endpoint& /*to*/, const auto& payload) {
    payloads.emplace_back(payload);
    return outcome::acknowledged;
  });
  return payloads;
}

void use_send_area(channel_rig& rig) {
  for (std::uint32_t sent = 0; sent < beyond_free_area; sent += 1000)
    ASSERT_EQ(rig.send(destination(sent / 1000 % 2), pattern(1000), 7), admission::accepted);
}

TEST(wipe, leaves_flows_that_go_on_and_ends_what_devices_had_registered) {
  channel_rig rig;
  use_send_area(rig);
  const auto life = rig.memory->life_of_send_pages();
  EXPECT_FALSE(rig.reader.wipe()) << "The node has not seen these yet.";
  rig.settle_all();
  ASSERT_TRUE(rig.reader.wipe());
  EXPECT_TRUE(life.expired());
  EXPECT_FALSE(rig.memory->life_of_send_pages().expired());
  EXPECT_FALSE(rig.reader.wipe());
  ASSERT_EQ(rig.send(destination(1), "goes on"), admission::accepted);
  EXPECT_THAT(acknowledged_payloads(rig), testing::ElementsAre("goes on"));
  EXPECT_EQ(rig.state.send.reach, 0U);
}

TEST(wipe, waits_for_claims_and_unread_events) {
  channel_rig rig;
  rig.sending.enable_events();
  use_send_area(rig);
  rig.settle_all();
  EXPECT_FALSE(rig.reader.wipe());
  while (rig.sending.next_event())
    continue;
  {
    claim held{destination(0), beyond_free_area};
    ASSERT_EQ(rig.sending.try_claim(held, false), admission::accepted);
    EXPECT_FALSE(rig.reader.wipe());
  }
  EXPECT_TRUE(rig.reader.wipe());
}

TEST(wipe, that_its_daemon_did_not_finish_holds_up_large_sends_until_the_next_does) {
  channel_rig rig;
  use_send_area(rig);
  rig.settle_all();
  rig.state.send.wipe = wipe_unheeded | wipe_under_way;
  EXPECT_EQ(rig.send(destination(0), pattern(beyond_free_area)), admission::full);
  EXPECT_EQ(rig.send(destination(0), "small"), admission::accepted);
  rig.reader.take_over();
  EXPECT_EQ(rig.send(destination(0), pattern(beyond_free_area)), admission::accepted);
  EXPECT_TRUE(acknowledged_payloads(rig) ==
              (std::vector<std::string>{"small", pattern(beyond_free_area)}));
}

TEST(wipe, never_takes_a_datagram_that_is_being_written) {
  channel_rig rig;
  constexpr int count = 300;
  const auto payload = pattern(beyond_free_area);
  std::atomic<int> arrived = 0;
  const std::jthread sender{[&] {
    for (int sent = 0; sent < count; std::this_thread::yield())
      if (arrived == sent && rig.send(destination(0), payload) == admission::accepted)
        ++sent;
  }};
  while (arrived < count) {
    for (const auto& each : acknowledged_payloads(rig)) {
      EXPECT_TRUE(each == payload);
      ++arrived;
    }
    rig.reader.wipe();
    std::this_thread::yield();
  }
}

} // namespace
} // namespace rdsd::test
