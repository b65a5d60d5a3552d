// Questions to a node: their header, how many are taken, and how answers wait.
#include "api/base/question.hpp"
#include "tests/support.hpp"
#include "transport/protocol/delivery/send_window.hpp"
#include "transport/protocol/question_budget.hpp"

namespace rdsd::test {
namespace {

using ruling = question_budget::ruling;

TEST(question_header, has_the_documented_bytes) {
  const service_header header{service_kind::names, 2, answer_status::busy, 0x0102};
  const auto answer = encode_answer(header, bytes_of("hi"));
  const std::string_view expected{"RDSA\3\2\3\0\2\1\0\0\0\0\0\0hi", 18};
  EXPECT_TRUE(std::ranges::equal(answer, bytes_of(expected)));
  EXPECT_EQ(parse_answer(answer).value().header, header);
  EXPECT_FALSE(parse_question(answer));
  EXPECT_FALSE(parse_answer(std::span{answer}.first(service_header_bytes - 1)));
}

TEST(question_budget, a_flood_leaves_each_other_asker_its_assured_share) {
  question_budget budget;
  const auto now = question_budget::time_point{} + std::chrono::hours{1};
  const auto flood = [&](std::uint32_t user, question_budget::time_point at) {
    std::map<ruling, std::uint32_t> seen;
    for (std::uint64_t i = 0; i < 1000; ++i)
      ++seen[budget.spend({{}, user}, socket_id{i}, at)];
    return std::array{seen[ruling::take], seen[ruling::say_busy], seen[ruling::drop]};
  };
  for (std::uint32_t user = 0; user < 4; ++user)
    EXPECT_THAT(flood(user, now), testing::ElementsAre(500, 20, 480));
  EXPECT_THAT(flood(4, now), testing::ElementsAre(20, 20, 960));
  EXPECT_THAT(flood(4, now + question_budget::period), testing::ElementsAre(500, 20, 480));
}

TEST(question_budget, a_flooding_socket_leaves_room_for_the_others_of_its_host) {
  question_budget budget;
  const auto now = question_budget::time_point{} + std::chrono::hours{1};
  std::uint32_t taken = 0;
  for (int i = 0; i < 1000; ++i)
    taken += budget.spend({}, socket_id{1}, now) == ruling::take ? 1 : 0;
  EXPECT_EQ(taken, 100U);
  EXPECT_EQ(budget.spend({}, socket_id{2}, now), ruling::take);
}

struct waiting_answers : testing::Test {
  bool answer(std::uint16_t port, std::size_t size, char filling = 'a') {
    return window.answer(port, std::vector<std::byte>(size, static_cast<std::byte>(filling)));
  }

  packet transmit() {
    frame_writer out{{}, max_packet_bytes};
    window.fill(out, 1);
    return std::move(out).finish_data();
  }

  send_window window;
};

TEST_F(waiting_answers, are_limited_in_number_until_they_are_acknowledged) {
  for (std::size_t i = 0; i < send_window::max_answers; ++i)
    ASSERT_TRUE(answer(static_cast<std::uint16_t>(4000 + (i % 3)), 16));
  transmit();
  EXPECT_FALSE(answer(5000, 16));
  ASSERT_TRUE(window.on_ack(1));
  EXPECT_TRUE(answer(4000, 16));
  EXPECT_FALSE(answer(4000, 16));
  EXPECT_TRUE(window.outcomes().empty());
}

TEST_F(waiting_answers, of_a_congested_port_make_room_for_others) {
  for (int i = 0; i < 8; ++i)
    ASSERT_TRUE(answer(4000, max_answer_bytes));
  EXPECT_FALSE(answer(5000, max_answer_bytes));
  window.set_congested(4000, true);
  EXPECT_TRUE(answer(5000, max_answer_bytes));
  EXPECT_FALSE(answer(4000, 16));
}

TEST_F(waiting_answers, stay_readable_for_a_packet_that_outlives_their_ack) {
  ASSERT_TRUE(answer(4000, 8192, 'x'));
  const auto late = transmit();
  ASSERT_TRUE(answer(4000, 8192, 'y'));
  ASSERT_TRUE(window.on_ack(1));
  ASSERT_TRUE(answer(4000, 8192, 'z'));
  EXPECT_THAT(std::vector(late.parts.back().begin(), late.parts.back().end()),
              testing::AllOf(testing::SizeIs(8192), testing::Each(std::byte{'x'})));
}

} // namespace
} // namespace rdsd::test
