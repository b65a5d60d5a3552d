// A channel's two ends on different threads. A lost wake-up shows as a wait that times out.
#include "api/channel/futex.hpp"
#include "tests/channel/rig.hpp"

#include <poll.h>

#include <thread>

namespace rdsd::test {
namespace {

using namespace channel;
using namespace std::chrono_literals;

bool await_token(int fd) {
  pollfd entry{fd, POLLIN, 0};
  return poll(&entry, 1, 60'000) == 1;
}

TEST(channel_threads, readers_that_sleep_get_every_datagram_once) {
  constexpr int count = 30'000;
  channel_rig rig;
  rig.state.receive_buffer = min_buffer_bytes;
  std::atomic<std::int64_t> sum{0};
  const auto read = [&] {
    for (int last = -1;;) {
      const auto got = rig.receive();
      if (got == "end")
        return;
      ASSERT_TRUE(got || await_token(rig.fd(token_kind::datagrams)));
      if (got) {
        EXPECT_LT(std::exchange(last, std::stoi(*got)), std::stoi(*got));
        sum += last;
      }
    }
  };
  std::array readers{std::jthread{read}, std::jthread{read}};
  for (int i = 0; i < count + 2; ++i)
    while (!rig.deliver(i < count ? std::to_string(i) : "end"))
      std::this_thread::yield();
  for (auto& each : readers)
    each.join();
  EXPECT_EQ(sum, std::int64_t{count} * (count - 1) / 2);
}

TEST(channel_threads, claims_and_borrowed_datagrams_are_their_holders_alone) {
  constexpr std::uint32_t count = 3000;
  channel_rig rig;
  const auto payload_of = [](std::size_t size) { return pattern(size, size); };
  const auto write = [&] {
    for (std::uint32_t i = 0; i < count; ++i) {
      claim room{destination(0), i * 37 % 5000};
      while (rig.sending.try_claim(room, false) != admission::accepted)
        std::this_thread::yield();
      std::ranges::copy(bytes_of(payload_of(room.size)), rig.sending.payload_of(room));
      ASSERT_EQ(rig.sending.commit(room, room.size, 0, {}), admission::accepted);
    }
  };
  const auto read = [&] {
    for (std::uint32_t i = 0; i < count; ++i) {
      pin hold;
      byte_view payload;
      while (!rig.receiving.try_borrow([&](const arrival& next, pin given) {
        hold = std::move(given);
        payload = next.payload;
        return true;
      }))
        ASSERT_TRUE(await_token(rig.fd(token_kind::datagrams)));
      EXPECT_TRUE(text_of(payload) == payload_of(payload.size()));
    }
  };
  const std::array threads{std::jthread{write}, std::jthread{write}, std::jthread{read},
                           std::jthread{read}};
  for (std::uint32_t passed = 0; passed < 2 * count; std::this_thread::yield()) {
    rig.serve([&](const endpoint& /*to*/, const std::string& payload) {
      while (!rig.deliver(payload))
        std::this_thread::yield();
      ++passed;
      return outcome::acknowledged;
    });
  }
}

// The port may clear, or room may return, between a sender's check and its wait.
TEST(channel_threads, senders_that_sleep_are_woken_and_all_outcomes_become_events) {
  constexpr std::uint32_t senders = 2;
  constexpr std::uint64_t count = 10'000;
  channel_rig rig;
  auto& side = rig.state.send;
  rig.state.send_buffer = min_buffer_bytes;
  rig.sending.enable_events();
  const auto send = [&](std::uint32_t which) {
    for (std::uint64_t i = 1; i <= count;) {
      const auto seen = side.progress.load();
      side.has_sleepers = 1;
      if (rig.send(destination(which), pattern(500, i), i) == admission::accepted)
        ++i;
      else
        ASSERT_NE(futex_wait(side.progress, seen, 60s), ETIMEDOUT);
    }
  };
  const std::jthread events{[&rig] {
    std::map<endpoint, std::uint64_t> told;
    for (std::uint64_t total = 0; total < senders * count;) {
      const auto event = rig.sending.next_event();
      ASSERT_TRUE(event || await_token(rig.fd(token_kind::events)));
      if (event && event->ending) {
        total += event->count;
        EXPECT_EQ(told[event->destination] += event->count, event->cookie);
        EXPECT_TRUE(event->ending == outcome::acknowledged || event->cookie % 7 == 0);
      }
    }
  }};
  const std::array threads{std::jthread{send, 0}, std::jthread{send, 1}};

  std::map<endpoint, std::uint64_t> served;
  for (std::uint64_t total = 0; total < senders * count && !testing::Test::HasFailure();) {
    const bool blinks = total != 0;
    if (blinks)
      rig.reader.set_congested(0, true);
    std::this_thread::yield();
    if (blinks)
      rig.reader.set_congested(0, false);
    rig.serve([&](const endpoint& to, const std::string& payload) {
      ++total;
      EXPECT_TRUE(payload == pattern(500, ++served[to]));
      return served[to] % 7 == 0 ? outcome::refused_no_socket : outcome::acknowledged;
    });
    std::this_thread::yield();
  }
}

} // namespace
} // namespace rdsd::test
