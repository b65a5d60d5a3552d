// Looking up the names of users and groups.
#include "actors/config/accounts.hpp"
#include "tests/partitions/support.hpp"

#include <thread>

namespace rdsd::test {
namespace {

TEST(accounts, come_from_the_system) {
  auto table = table_of({"red:7 root=limited", "blue:9 @root"});
  ASSERT_TRUE(succeeds(config::look_up_accounts(table)));
  EXPECT_EQ(table.find(7)->level_of({0, {5}}), member_level::limited);
  EXPECT_EQ(table.find(9)->level_of({5, {0}}), member_level::full);
  table = table_of({"red:7 @rdsd-has-no-such-group"});
  EXPECT_EQ(complaint(config::look_up_accounts(table)),
            "partition: there is no group 'rdsd-has-no-such-group'");
}

/// Its name service says nothing until it is told to.
struct slow_accounts : testing::Test {
  int code_for(partition_table& table) {
    const auto done = finder.resolve(table);
    return done ? 0 : done.error().code;
  }

  std::promise<void> answer;
  config::account_finder finder{[told = answer.get_future().share()](partition_table& table) {
    told.wait();
    for (auto* each : table.unresolved())
      each->id = 5;
    return result<>{};
  }};
};

TEST_F(slow_accounts, are_not_waited_for_and_are_there_when_asked_for_again) {
  auto table = table_of({"red:7 alice"});
  for (std::size_t i = 0; i <= config::account_finder::max_searches; ++i)
    EXPECT_EQ(code_for(table), EINPROGRESS);
  answer.set_value();
  while (code_for(table) == EINPROGRESS)
    std::this_thread::yield();
  EXPECT_EQ(table.find(7)->level_of({5}), member_level::full);
}

TEST_F(slow_accounts, take_only_a_few_threads_and_do_not_hold_up_numbers) {
  for (std::size_t i = 0; i <= config::account_finder::max_searches; ++i) {
    auto table = table_of({"red:7 user" + std::to_string(i)});
    EXPECT_EQ(code_for(table), i < config::account_finder::max_searches ? EINPROGRESS : EIO);
  }
  auto numeric = table_of({"red:7 5 @6 *=none"});
  EXPECT_EQ(code_for(numeric), 0);
  answer.set_value();
}

} // namespace
} // namespace rdsd::test
