// What holds for an embedded node whichever thread runs it.
#include "integration/embedded/embedded.hpp"

#include "integration/harness/background.hpp"

#include <gmock/gmock.h>

#include <poll.h>

namespace rdsd::harness {
namespace {

using testing::HasSubstr;

struct embedded_node : testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(, embedded_node, testing::Values(0, RDSD_NODE_DRIVEN),
                         [](const auto& each) { return each.param == 0 ? "threaded" : "driven"; });

TEST_P(embedded_node, exchanges_streams_with_a_daemon_through_its_resets_and_restarts) {
  const size_mix sizes{.rare_most = 300'000};
  const auto count = volume(4000, 800);
  node daemon;
  numbered_client theirs{daemon, sizes};
  const embedded inside{GetParam()};
  auto ours = inside.bind(sizes);
  for (int round = 0; round < 4; ++round) {
    background far_end{[&] {
      theirs.receive_next(count);
      theirs.send_next(ours.name(), count);
    }};
    ours.send_next(theirs.name(), count / 2);
    if (round % 2 == 0)
      daemon.reset_links();
    else
      daemon.restart();
    ours.send_next(theirs.name(), count / 2);
    ours.receive_next(count);
    far_end.finish();
  }
  EXPECT_EQ(ours.flush(), 0);
  EXPECT_EQ(ours.backlog().acknowledged, 4 * count);
}

TEST_P(embedded_node, serves_many_threads_at_once) {
  const auto count = volume(3000, 500);
  const node daemon;
  std::array outside{numbered_client{daemon}, numbered_client{daemon}};
  const embedded inside{GetParam()};
  std::deque<background> pairs;
  for (std::size_t pair = 0; pair < 4; ++pair)
    pairs.emplace_back([&, pair] {
      auto one = inside.bind();
      auto other = pair < outside.size() ? std::move(outside.at(pair)) : inside.bind();
      const auto names = std::pair{one.name(), other.name()};
      background echo{[&] {
        for (std::size_t i = 0; i < count; ++i) {
          other.receive_next();
          other.send_next(names.first);
        }
      }};
      for (std::size_t i = 0; i < count; ++i) {
        one.send_next(names.second);
        one.receive_next();
      }
      EXPECT_EQ(one.flush(), 0);
    });
}

TEST_P(embedded_node, reports_outcomes_as_a_daemon_does) {
  const node daemon;
  const client receiver{daemon, 4000};
  const embedded inside{GetParam()};
  const auto sender = inside.bind();
  sender.enable_events();
  sender.send(daemon.at(4000), "taken", 1);
  sender.send(daemon.at(4001), "refused", 2);
  auto outcomes = take_outcomes(sender, 2);
  EXPECT_EQ(outcomes[daemon.at(4000)], transcript{"1 acknowledged up to #1"});
  EXPECT_EQ(outcomes[daemon.at(4001)], transcript{"#2 refused: no socket"});
  sender.set_timeout(SO_RCVTIMEO, std::chrono::milliseconds{5});
  EXPECT_EQ(error_of(rds_recv(sender.fd(), nullptr, 0, 0)), ETIMEDOUT);
}

TEST_P(embedded_node, sends_and_acknowledges_all_before_it_stops) {
  const node daemon;
  numbered_client theirs{daemon};
  embedded inside{GetParam()};
  auto closed = inside.bind();
  auto open = inside.bind();
  theirs.send_next(open.name());
  open.receive_next();
  closed.send_next(theirs.name(), 1000);
  open.send_next(theirs.name(), 1000);
  closed.close();
  inside.stop();
  theirs.receive_next(2000);
  EXPECT_EQ(theirs.flush(), 0);
  EXPECT_TRUE(polls(open.fd(), POLLHUP));
  EXPECT_EQ(open.try_send(theirs.name(), "too late"), ENETDOWN);
}

TEST_P(embedded_node, stops_when_the_linger_is_over_although_its_peer_is_down) {
  embedded inside{GetParam(), {"--log-level", "off"}};
  const auto sender = inside.bind();
  sender.set_option(SOL_SOCKET, SO_LINGER, linger{1, 1});
  sender.send({fresh_loopback_address(), 4000}, "for nobody");
  inside.stop();
  EXPECT_EQ(sender.flush(), ENETDOWN);
}

TEST_P(embedded_node, takes_the_programs_plain_sockets_for_as_long_as_it_runs) {
  const node daemon;
  embedded inside{GetParam()};
  EXPECT_EQ(client::unbound(daemon).try_bind(inside.at(4000)), 0);
  inside.stop();
  EXPECT_EQ(client::unbound(daemon).try_bind(daemon.at(4000)), 0);
}

TEST_P(embedded_node, is_left_alone_by_a_child_of_fork) {
  const node daemon;
  const embedded inside{GetParam()};
  auto sender = inside.bind();
  auto receiver = inside.bind();
  child_process child{"child", [&] {
                        if (error_of(rds_node_socket(inside.get(), 0)) != ENETDOWN)
                          throw std::runtime_error{"it got a socket of its parent's node"};
                        rds_node_stop(inside.get());
                      }};
  EXPECT_EQ(child.wait(), 0);
  sender.send_next(receiver.name());
  receiver.receive_next();
}

TEST_P(embedded_node, that_cannot_start_says_why) {
  const auto complaint = [](std::vector<const char*> options, int flags = GetParam()) {
    options.push_back(nullptr);
    EXPECT_EQ(rds_node_start(options.data(), flags), nullptr);
    return std::string{rds_last_error()};
  };
  const node daemon;
  const auto taken = to_string(daemon.address());
  EXPECT_THAT(complaint({"--address", taken.c_str()}), HasSubstr("it is in use"));
  EXPECT_EQ(errno, EADDRINUSE);
  EXPECT_THAT(complaint({"--adress", "x"}), HasSubstr("--adress"));
  EXPECT_THAT(complaint({"--on-demand"}), HasSubstr("only for the daemon"));
  EXPECT_THAT(complaint({"--metrics", "127.0.0.1:9464"}), HasSubstr("has no HTTP server"));
  EXPECT_THAT(complaint({"--threads", "2"}, RDSD_NODE_DRIVEN), HasSubstr("has no thread"));
  EXPECT_THAT(complaint({}, 2), HasSubstr("the only flag"));
  EXPECT_EQ(error_of(rds_node_socket(nullptr, 0)), EINVAL);
}

} // namespace
} // namespace rdsd::harness
