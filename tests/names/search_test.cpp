#include "api/control/name_search.hpp"
#include "tests/names/support.hpp"

#include <map>

namespace rdsd::name_test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// Hosts on a virtual clock. One that has no entry for a name is silent.
class name_search_rules : public testing::Test, public control::name_asker {
public:
  result<name_answer> ask(const ip_address& at, const std::string& name,
                          time_point until) override {
    const auto question = name + "@" + to_string(at);
    asked.push_back(question);
    if (const auto known = answers.find(question); known != answers.end())
      return known->second;
    elapsed = std::max(elapsed, until.time_since_epoch());
    return failure{ETIMEDOUT, "silent"};
  }
  result<> pause(time_point until) override {
    elapsed = until.time_since_epoch();
    return on_pause();
  }
  time_point now() const override { return time_point{elapsed}; }

protected:
  void set(const std::string& question, result<name_answer> answer) {
    answers.insert_or_assign(question, std::move(answer));
  }
  static name_answer redirect(std::string_view to, const std::string& name) {
    return {.status = name_status::redirected, .redirect = {host(to), name}};
  }
  result<control::name_finding> run() { return control::search(*this, wanted); }

  control::name_search wanted{{host("10.0.0.1"), host("10.0.0.2")}, "a", time_point{5s}};
  std::map<std::string, result<name_answer>> answers;
  std::vector<std::string> asked;
  time_point::duration elapsed{};
  std::function<result<>()> on_pause = [] { return result<>{}; };
};

TEST_F(name_search_rules, the_first_address_that_has_the_name_ends_it) {
  set("a@10.0.0.1", name_answer{name_status::found});
  EXPECT_EQ(run()->host, host("10.0.0.1"));
  EXPECT_THAT(asked, ElementsAre("a@10.0.0.1"));
}

TEST_F(name_search_rules, a_silent_address_costs_one_short_turn) {
  set("a@10.0.0.2", name_answer{name_status::found});
  EXPECT_EQ(run()->host, host("10.0.0.2"));
  EXPECT_EQ(elapsed, 250ms);
}

TEST_F(name_search_rules, the_most_telling_no_is_given) {
  set("a@10.0.0.1", name_answer{name_status::unknown});
  set("a@10.0.0.2", name_answer{name_status::not_ready});
  EXPECT_EQ(run()->answer.status, name_status::not_ready);
  set("a@10.0.0.2", failure{ENETUNREACH});
  EXPECT_EQ(run()->answer.status, name_status::unknown);
  set("a@10.0.0.1", failure{EOPNOTSUPP});
  EXPECT_EQ(code_of(run()), EOPNOTSUPP);
}

TEST_F(name_search_rules, a_no_does_not_wait_for_ever_for_a_silent_address) {
  wanted.deadline = time_point::max();
  set("a@10.0.0.2", name_answer{name_status::unknown});
  EXPECT_EQ(run()->answer.status, name_status::unknown);
  EXPECT_EQ(elapsed, 1750ms);
}

TEST_F(name_search_rules, silence_ends_at_the_deadline_and_not_before) {
  EXPECT_EQ(code_of(run()), ETIMEDOUT);
  EXPECT_EQ(elapsed, 5s);
  EXPECT_EQ(asked.size(), 7U);
  set("a@10.0.0.1", failure{ENETUNREACH});
  wanted.deadline += 5s;
  EXPECT_EQ(code_of(run()), ETIMEDOUT);
  EXPECT_EQ(elapsed, 10s);
}

TEST_F(name_search_rules, a_signal_ends_it_at_once) {
  set("a@10.0.0.1", failure{EINTR});
  EXPECT_EQ(code_of(run()), EINTR);
  EXPECT_EQ(asked.size(), 1U);
}

TEST_F(name_search_rules, redirects_are_followed_up_to_the_limit) {
  set("a@10.0.0.1", redirect("10.0.0.9", "1"));
  for (unsigned hop = 1; hop < control::max_redirects; ++hop)
    set(std::to_string(hop) + "@10.0.0.9", redirect("10.0.0.9", std::to_string(hop + 1)));
  set("8@10.0.0.9", name_answer{name_status::found});
  EXPECT_EQ(run()->answer.status, name_status::found);
  EXPECT_EQ(run()->redirects, 8U);
  set("8@10.0.0.9", redirect("10.0.0.9", "9"));
  set("9@10.0.0.9", name_answer{name_status::found});
  EXPECT_EQ(run()->answer.redirect.name, "9");
  wanted.follows_redirects = false;
  EXPECT_EQ(run()->answer.redirect.name, "1");
}

TEST_F(name_search_rules, one_that_waits_outlasts_a_kernel_that_answers_for_its_node) {
  wanted.waits = true;
  set("a@10.0.0.1", failure{EAFNOSUPPORT});
  set("a@10.0.0.2", failure{EOPNOTSUPP});
  on_pause = [this] {
    set("a@10.0.0.2", name_answer{elapsed > 1s ? name_status::found : name_status::refused});
    return result<>{};
  };
  const auto found = run();
  ASSERT_EQ(code_of(found), 0);
  EXPECT_EQ(found->answer.status, name_status::found);
}

TEST_F(name_search_rules, one_that_waits_ends_with_the_name_or_with_the_last_answer) {
  wanted.addresses.pop_back();
  wanted.waits = true;
  set("a@10.0.0.1", name_answer{name_status::unknown});
  on_pause = [this] {
    if (elapsed > 1s)
      set("a@10.0.0.1", name_answer{elapsed > 6s ? name_status::found : name_status::not_ready});
    return result<>{};
  };
  EXPECT_EQ(run()->answer.status, name_status::not_ready);
  EXPECT_EQ(elapsed, 5s);
  wanted.deadline = time_point::max();
  EXPECT_EQ(run()->answer.status, name_status::found);
  EXPECT_LT(asked.size(), 50U);
}

} // namespace
} // namespace rdsd::name_test
