// Port 1, at which a node takes questions.
#include "api/control/asking.hpp"
#include "integration/harness/cluster.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace rdsd::harness {
namespace {

constexpr service_kind no_such_service{200};

std::string question_of(std::uint64_t id, std::size_t size = 0) {
  const auto bytes =
      encode_question({.service = no_such_service, .id = id}, std::vector<std::byte>(size));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Each test asks the asker's own node, and then another.
struct questions : testing::Test {
  static auto in_time() { return std::chrono::steady_clock::now() + patience(); }

  cluster net{2, {"--threads", "2"}};
  const client asker{net[0]};
};

TEST_F(questions, are_answered_from_port_1) {
  for (const auto* each : {&net[0], &net[1]}) {
    const auto answer =
        control::ask(asker.fd(), each->address(), no_such_service, 3, {}, in_time());
    ASSERT_TRUE(answer) << answer.error().text;
    EXPECT_EQ(answer->header.status, answer_status::unknown_service);
    EXPECT_EQ(answer->header.version, 3);
  }
}

TEST_F(questions, that_are_none_or_too_large_cost_only_themselves) {
  for (const auto* each : {&net[0], &net[1]}) {
    asker.send(each->at(service_port), "RDSQ");
    asker.send(each->at(service_port), question_of(1, max_question_bytes + 1));
    asker.send(each->at(service_port), question_of(2, max_question_bytes));
    for (const auto status : {answer_status::too_large, answer_status::unknown_service}) {
      const auto answer = control::next_answer(asker.fd(), each->address(), in_time());
      ASSERT_TRUE(answer) << answer.error().text;
      EXPECT_EQ(answer->header.status, status);
    }
    EXPECT_EQ(asker.flush(), 0);
    EXPECT_EQ(each->status()["discards"]["arrived_not_a_question"], 1);
  }
}

TEST_F(questions, in_a_flood_whose_answers_nobody_reads_leave_others_answered) {
  const client flooder{net[0]};
  flooder.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  for (const auto* each : {&net[0], &net[1]}) {
    for (std::uint64_t id = 0; id < 20'000; ++id)
      flooder.send(each->at(service_port), question_of(id));
    const auto answer =
        control::ask(asker.fd(), each->address(), no_such_service, 1, {}, in_time());
    EXPECT_TRUE(answer) << answer.error().text;
    EXPECT_EQ(flooder.flush(), 0);
  }
}

TEST_F(questions, end_at_their_deadline_while_the_askers_own_daemon_is_frozen) {
  // With a link, a daemon that wakes around the deadline may still send it, and so leave it in
  // doubt.
  const auto address = net[1].address();
  net[1].kill();
  net[0].process().pause();
  const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds{20};
  const auto unanswered = control::ask(asker.fd(), address, no_such_service, 1, {}, soon);
  net[0].process().resume();
  ASSERT_FALSE(unanswered);
  EXPECT_EQ(unanswered.error().code, ETIMEDOUT);
  EXPECT_EQ(asker.flush(), ETIME);
  net[1].start();
  const auto answer = control::ask(asker.fd(), address, no_such_service, 1, {}, in_time());
  EXPECT_TRUE(answer) << answer.error().text;
}

TEST_F(questions, wait_for_a_node_that_is_away) {
  warm_up(asker, client{net[1]});
  const auto address = net[1].address();
  net[1].kill();
  const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds{20};
  const auto unanswered = control::ask(asker.fd(), address, no_such_service, 1, {}, soon);
  ASSERT_FALSE(unanswered);
  EXPECT_EQ(unanswered.error().code, ETIMEDOUT);
  net[1].start();
  const auto answer = control::ask(asker.fd(), address, no_such_service, 1, {}, in_time());
  EXPECT_TRUE(answer) << answer.error().text;
}

} // namespace
} // namespace rdsd::harness
