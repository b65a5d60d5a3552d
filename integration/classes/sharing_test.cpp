// How classes share a link, on the transport under test. Nothing here is timed: a stopped daemon
// lets queues fill, and the order of arrival shows the shares.
#include "integration/classes/support.hpp"
#include "integration/harness/steady_stream.hpp"

namespace rdsd::harness {
namespace {

using namespace std::string_literals;

struct class_sharing : testing::Test {
  node_options options_for(std::size_t index) const {
    const std::vector<std::string> patient{"--peer-timeout", "600000"};
    return {.addresses = {addresses.at(index)},
            .transport = transport_under_test(),
            .flags = variable("RDSD_TEST_KEY") ? keys.flags(patient) : patient};
  }

  client warm_socket_in(std::string_view name) const {
    auto made = socket_in(near, name);
    made.set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_BUFFER);
    warm_up(made, receiver);
    return made;
  }

  /// Both classes have as much waiting when the link goes on. Returns the first one's percentage of
  /// that much, counted from its first arrival.
  std::size_t share_of(const std::string& first, const std::string& second) const {
    receiver.set_option(SOL_SOCKET, SO_RCVBUF, RDSD_MAX_BUFFER);
    near.reset_links(); // A new one has small buffers, which the second class fills beforehand.
    const std::array senders{warm_socket_in(first), warm_socket_in(second)};
    // Many times what the receiver takes in at once, since it delivers that class by class.
    constexpr std::size_t count = 2000;
    far.process().pause();
    for (const auto& [index, name] : {std::pair{1U, second}, {0U, first}}) {
      for (std::size_t i = 0; i < count; ++i)
        senders.at(index).send(receiver.name(), std::string(4000, 'x'));
      await_class_figure(near, name, "unacknowledged_datagrams", count);
    }
    far.process().resume();
    const auto counted = senders[0].name();
    std::size_t seen = 0;
    std::size_t early = 0;
    for (std::size_t i = 0; i < 2 * count; ++i) {
      const bool is_counted = receiver.receive().from == counted;
      if (is_counted && seen < count)
        ++early;
      if (is_counted || seen != 0)
        ++seen;
    }
    for (const auto& each : senders)
      EXPECT_EQ(each.flush(), 0);
    return 100 * early / count;
  }

  void TearDown() override {
    EXPECT_THAT(near.link_transports(), testing::Each(transport_under_test()));
    EXPECT_EQ(near.counter("actor_failures") + far.counter("malformed_frames"), 0U);
  }

  const std::vector<ip_address> addresses = ipv4_test_addresses(2);
  key_file keys;
  configured_node near{"", options_for(0)};
  configured_node far{"", options_for(1)};
  client receiver{far, 4000};
};

auto about(std::size_t percent) {
  return testing::AllOf(testing::Ge(percent - 8), testing::Le(percent + 8));
}

TEST_F(class_sharing, follows_the_senders_weights_as_the_latest_reload_gives_them) {
  near.reload("class = a tos=1 weight=3\nclass = b tos=2");
  far.reload("class = other tos=2 weight=100");
  EXPECT_THAT(share_of("a", "b"), about(75));
  near.reload("class = a tos=1 weight=1\nclass = b tos=2 weight=4");
  EXPECT_THAT(share_of("a", "b"), about(20));
  EXPECT_EQ(class_figure(far, "other", "bytes_received"), class_figure(near, "b", "bytes_sent"));
  EXPECT_EQ(class_figure(far, "default", "bytes_received"), class_figure(near, "a", "bytes_sent"));
}

TEST_F(class_sharing, puts_priority_first_up_to_its_share) {
  const std::string table = "class = a tos=1 priority\nclass = b tos=2 weight=1000\n";
  near.reload(table + "class-priority-share = 100");
  EXPECT_GE(share_of("a", "b"), 92U);
  near.reload(table + "class-priority-share = 60");
  const auto bounded = share_of("a", "b");
  EXPECT_GE(bounded, 52U);
  EXPECT_LE(bounded, 78U); // It begins with a burst.
}

TEST_F(class_sharing, never_lends_a_reserve_out) {
  near.reload("class = a tos=1 reserved=8KiB\nclass = b tos=2 reserved=4KiB\nclass-buffer = 16KiB");
  const std::array senders{warm_socket_in("a"), warm_socket_in("b")};
  const std::string payload(1020, 'x'); // 1 KiB with its length.
  far.process().pause();
  for (const auto& [index, name, fitting] : {std::tuple{0U, "a", 24U}, {1U, "b", 4U}}) {
    near.process().pause();
    for (int i = 0; i < 100; ++i)
      senders.at(index).send(receiver.name(), payload);
    near.process().resume();
    await_class_figure(near, name, "datagrams_sent", 1 + fitting);
  }
  EXPECT_EQ(class_figure(near, "a", "waiting_datagrams"), 76U);
  EXPECT_EQ(class_figure(near, "b", "waiting_datagrams"), 96U);
  far.process().resume();
  for (const auto& each : senders)
    EXPECT_EQ(each.flush(), 0);
  EXPECT_GT(class_figure(near, "a", "turns_delayed_by_buffer"), 0U);
}

TEST_F(class_sharing, holds_only_the_limited_data_back) {
  near.reload("class = slow tos=1 rate=80kbit");
  far.reload("class = slow tos=1");
  const auto slow = warm_socket_in("slow");
  const auto other = warm_socket_in("default");
  slow.enable_events();
  const auto whole = random_bytes(1, 3 << 20); // Five minutes' worth.
  slow.send(receiver.name(), whole);
  await_class_figure(near, "slow", "turns_delayed_by_rate", 1);

  warm_up(other, receiver);
  const client back_end{near};
  warm_up(socket_in(far, "slow"), back_end); // Its acks are the limited connection's.
  const client elsewhere{far};
  ASSERT_EQ(slow.try_send_with_deadline(elsewhere.name(), "too late", 7, 50), 0);
  EXPECT_EQ(take_event(slow, RDSD_EVENT_REFUSED).cookie, 7U);
  EXPECT_FALSE(receiver.try_receive());

  near.reload("class = slow tos=1");
  EXPECT_TRUE(receiver.receive().payload == whole);
}

TEST_F(class_sharing, lets_a_ports_new_owner_wait_for_the_old_whatever_their_classes) {
  const std::string urgent = "class = urgent tos=2 priority\n";
  near.reload(urgent + "class = slow tos=1 rate=80kbit");
  const auto last = random_bytes(1, 1 << 20);
  socket_in(near, "slow", 5000).send(receiver.name(), last);
  const auto heir = socket_in(near, "urgent", 5000);
  heir.send(receiver.name(), "first");
  warm_socket_in("urgent");
  EXPECT_FALSE(receiver.try_receive());
  near.reload(urgent); // What is left of the class that is gone counts as the default one's.
  EXPECT_TRUE(receiver.receive().payload == last);
  EXPECT_EQ(receiver.receive().payload, "first");
}

TEST_F(class_sharing, loses_nothing_to_reloads_resets_and_restarts) {
  const std::string table = "class = a tos=1 priority dscp=46\nclass = b tos=2 reserved=64KiB";
  near.reload(table);
  const size_mix sizes{0, 2000, 300'000};
  numbered_client a{socket_in(near, "a"), sizes};
  numbered_client b{socket_in(near, "b"), sizes};
  numbered_client from_a{far, sizes};
  numbered_client from_b{far, sizes};
  {
    const steady_stream first{a, from_a};
    const steady_stream second{b, from_b};
    const auto await_both = [&] {
      first.await_progress();
      second.await_progress();
    };
    await_marked_link(near, 46);
    for (const auto& text : {"class = b tos=2 dscp=8"s, "# none"s, table}) {
      near.reload(text);
      await_both();
    }
    break_link(near);
    await_both();
    near.restart();
    await_both();
    far.restart();
    await_both();
  }
  EXPECT_EQ(class_of(a), "a");
  const client late{far};
  const auto before = class_figure(near, "a", "datagrams_sent");
  warm_up(a, late);
  EXPECT_EQ(class_figure(near, "a", "datagrams_sent"), before + 1);
  await_marked_link(near, 46);
}

} // namespace
} // namespace rdsd::harness
