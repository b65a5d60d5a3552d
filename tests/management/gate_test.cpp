#include "transport/security/management_call.hpp"
#include "transport/security/management_gate.hpp"
#include "transport/security/read_protection.hpp"

#include <gmock/gmock.h>

namespace rdsd {
namespace {

using namespace std::chrono_literals;
using call_state = management_call::state;
using gate_refusal = management_wire::refusal;

std::shared_ptr<const management_keys> keys_from(const std::vector<unsigned char>& numbers) {
  std::vector<cluster_key> keys;
  for (const auto each : numbers)
    keys.emplace_back().fill(each);
  return *management_keys::of(keys);
}

class gate : public testing::Test {
protected:
  /// A call that has its ticket. Key 0 is none.
  management_call call_with(unsigned char key, std::string request = "the request") {
    auto call = *management_call::begin(
        1, here, key == 0 ? std::nullopt : std::optional{keys_from({key})->secrets().front()},
        std::move(request));
    EXPECT_EQ(call.take(put(call.question()).answer), call_state::going);
    return call;
  }

  management_gate::passage put(std::string_view question) {
    return door.take(question, here, keys.get(), now);
  }

  static testing::AssertionResult refuses(const management_gate::passage& got, gate_refusal why) {
    if (!got.request && got.is_violation == (why == gate_refusal::wrong_key) &&
        got.answer == management_wire::encode(management_wire::form::refusal, why))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(got.answer);
  }

  const ip_address here = *ip_address::parse("192.0.2.1");
  std::shared_ptr<const management_keys> keys = keys_from({1, 2});
  management_gate door{1};
  management_gate::time_point now{1h};
};

TEST_F(gate, lets_each_of_its_keys_through_and_shows_neither_them_nor_the_text) {
  for (const unsigned char key : std::array<unsigned char, 2>{1, 2}) {
    auto call = call_with(key);
    const auto got = put(call.question());
    ASSERT_TRUE(got.request && got.request->has_key);
    EXPECT_EQ(got.request->text, "the request");
    const auto answer = door.reply(got.request->exchange, "the reply", now);
    const auto secret = keys_from({key})->secrets().front();
    for (const auto& hidden : {std::string(16, static_cast<char>(key)), std::string{"the re"},
                               std::string(secret.begin(), secret.begin() + 8)})
      EXPECT_THAT(call.question() + answer, testing::Not(testing::HasSubstr(hidden)));
    ASSERT_EQ(call.take(answer), call_state::replied);
    EXPECT_EQ(call.reply(), "the reply");
  }
}

TEST_F(gate, is_off_without_keys) {
  const auto question = call_with(0).question();
  keys = nullptr;
  EXPECT_TRUE(refuses(put(question), gate_refusal::off));
}

TEST_F(gate, a_wrong_key_is_refused_keeps_nothing_and_locks_nobody_out) {
  for (unsigned char key = 3; key < 40; ++key)
    EXPECT_TRUE(refuses(put(call_with(key).question()), gate_refusal::wrong_key));
  EXPECT_TRUE(door.is_empty());
  now += 24h;
  EXPECT_TRUE(refuses(put(call_with(3).question()), gate_refusal::wrong_key));
  EXPECT_TRUE(put(call_with(1).question()).request);
}

TEST_F(gate, a_repeat_gets_the_same_answer_and_is_not_let_through) {
  const auto question = call_with(1).question();
  const auto first = put(question);
  const auto early = put(question);
  EXPECT_TRUE(!early.request && early.answer.empty());
  const auto answer = door.reply(first.request->exchange, "once", now);
  EXPECT_EQ(door.reply(first.request->exchange, "twice", now), "");
  const auto late = put(question);
  EXPECT_FALSE(late.request);
  EXPECT_EQ(late.answer, answer);
  keys = keys_from({2});
  EXPECT_TRUE(refuses(put(question), gate_refusal::stale)) << "it has taken effect all the same";
}

TEST_F(gate, a_recording_is_of_no_use_later_or_anywhere_else) {
  const auto used = call_with(1).question();
  const auto held_back = call_with(1).question();
  ASSERT_TRUE(put(used).request);
  EXPECT_TRUE(refuses(door.take(held_back, *ip_address::parse("192.0.2.2"), keys.get(), now),
                      gate_refusal::wrong_key));
  management_gate successor{1};
  successor.take(management_wire::encode(management_wire::form::ticket), here, keys.get(), now);
  EXPECT_TRUE(refuses(successor.take(used, here, keys.get(), now), gate_refusal::stale));
  now += management_gate::memory + 1ms;
  door.expire(now);
  EXPECT_TRUE(door.is_empty());
  EXPECT_TRUE(refuses(put(used), gate_refusal::stale));
  EXPECT_TRUE(refuses(put(held_back), gate_refusal::stale));
}

TEST_F(gate, a_request_that_was_crowded_out_is_not_let_through_again) {
  const auto first = call_with(1).question();
  ASSERT_TRUE(put(first).request);
  for (std::size_t i = 0; i <= management_gate::max_exchanges; ++i)
    ASSERT_TRUE(put(call_with(0).question()).request);
  EXPECT_EQ(put(first).answer, "") << "callers without a key must not displace it";
  for (std::size_t i = 0; i < management_gate::max_exchanges; ++i)
    ASSERT_TRUE(put(call_with(1).question()).request);
  EXPECT_TRUE(refuses(put(first), gate_refusal::stale));
}

TEST_F(gate, no_changed_or_cut_question_or_answer_passes_as_sealed) {
  const auto call = call_with(1);
  const auto question = call.question();
  constexpr std::size_t after_part_number = 5;
  for (auto i = after_part_number; i < question.size(); ++i) {
    auto changed = question;
    changed[i] ^= 1;
    EXPECT_FALSE(put(changed).request || put(question.substr(0, i)).request) << i;
  }
  const auto answer = door.reply(put(question).request->exchange, "the reply", now);
  for (std::size_t i = 0; i < answer.size(); ++i) {
    auto changed = answer;
    changed[i] ^= 1;
    EXPECT_EQ(management_call{call}.take(changed), call_state::forged) << i;
    EXPECT_EQ(management_call{call}.take(answer.substr(0, i)), call_state::forged) << i;
  }
  EXPECT_EQ(call_with(1).take(answer), call_state::forged);
}

TEST_F(gate, a_reply_of_any_size_comes_in_parts) {
  constexpr auto part = management_wire::part_bytes;
  for (const unsigned char key : std::array<unsigned char, 2>{0, 1}) {
    for (const std::size_t size : {std::size_t{0}, part, part + 1, 3 * part}) {
      std::string text(size, '\0');
      for (std::size_t i = 0; i < size; ++i)
        text[i] = static_cast<char>(i % 251);
      auto call = call_with(key);
      auto state = call.take(door.reply(put(call.question()).request->exchange, text, now));
      while (state == call_state::going)
        state = call.take(put(call.question()).answer);
      EXPECT_TRUE(state == call_state::replied && call.reply() == text) << size;
    }
  }
}

TEST_F(gate, the_oldest_reply_makes_room_and_its_request_stays_used) {
  const auto old = call_with(1).question();
  door.reply(put(old).request->exchange, "small", now);
  door.reply(put(call_with(1).question()).request->exchange,
             std::string(management_gate::max_kept_bytes, 'x'), now);
  EXPECT_TRUE(refuses(put(old), gate_refusal::stale));
}

TEST_F(gate, the_largest_request_fits_a_question_and_a_larger_one_is_not_sent) {
  const std::string largest(management_wire::max_request_bytes, 'x');
  EXPECT_EQ(call_with(1, largest).question().size(), max_question_bytes);
  EXPECT_EQ(management_call::begin(1, here, {}, largest + "x").error().code, EMSGSIZE);
}

TEST(read_protection_levels, open_more_step_by_step_and_never_what_is_for_operators) {
  std::string open;
  for (const auto level : {read_protection::all, read_protection::details, read_protection::none})
    for (const auto what : {secrecy::identity, secrecy::details, secrecy::operators})
      open += is_open(level, what) ? 'y' : '-';
  EXPECT_EQ(open, "---y--yy-");
}

} // namespace
} // namespace rdsd
