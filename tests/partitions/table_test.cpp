// Who is granted what, and the words for that.
#include "actors/config/file.hpp"
#include "tests/partitions/support.hpp"

#include <fmt/core.h>

namespace rdsd::test {
namespace {

/// As in "red full", or the error.
std::string seat_for(const partition_table& table, std::string_view choice,
                     const credentials& who) {
  const auto parsed = parse_partition_choice(choice);
  const auto seat = parsed ? table.admit(*parsed, who) : parsed.error();
  if (!seat)
    return seat.error().text;
  const auto* rule = table.find(seat->partition);
  return fmt::format("{} {}", rule != nullptr ? rule->name : "-",
                     to_string(table.level_of(*seat, who)));
}

result<node_settings> settings_in_file(std::string_view text) {
  const auto given = config::parse_file(text, "rdsd.conf");
  return given ? config::resolve({&*given, 1}) : given.error();
}

TEST(partition_table, has_everybody_in_the_default_partition_until_that_is_declared) {
  EXPECT_EQ(seat_for({}, "", {5}), "default full");
  EXPECT_EQ(seat_for(table_of({"red:7 5"}), "", {5}), "default full");
  EXPECT_EQ(seat_for(table_of({"default 6"}), "", {5}), "user 5 is granted no partition");
}

TEST(partition_table, lets_the_user_decide_before_its_groups_and_those_before_everybody) {
  const auto table = table_of({"red:7 *=limited @10 @11=limited @12=none 1=limited 2 3=none"});
  const auto level = [&](const credentials& who) { return table.find(7)->level_of(who); };
  EXPECT_EQ(level({9, {9}}), member_level::limited);
  EXPECT_EQ(level({9, {10, 11}}), member_level::full);
  EXPECT_EQ(level({9, {10, 12}}), member_level::none);
  EXPECT_EQ(level({1, {10}}), member_level::limited);
  EXPECT_EQ(level({2, {12}}), member_level::full);
  EXPECT_EQ(level({3, {10}}), member_level::none);
  EXPECT_EQ(level({10, {3}}), member_level::limited) << "a user is not a group";
}

TEST(partition_table, puts_a_fenced_user_into_its_only_partition_and_has_others_choose) {
  const auto table = table_of({"default * 5=none 6=none", "red:7 5=limited 6", "blue:9 6"});
  EXPECT_EQ(seat_for(table, "", {5}), "red limited");
  EXPECT_THAT(seat_for(table, "", {6}), HasSubstr("must choose one of its partitions"));
  EXPECT_EQ(seat_for(table, "Blue", {6}), "blue full");
  EXPECT_EQ(seat_for(table, "9=LIMITED", {6}), "blue limited");
  EXPECT_THAT(seat_for(table, "red=full", {5}), HasSubstr("not granted full membership"));
  EXPECT_THAT(seat_for(table, "0", {5}), HasSubstr("is not granted"));
}

TEST(partition_table, does_not_tell_whether_a_partition_that_is_not_granted_exists) {
  EXPECT_EQ(seat_for(table_of({"red:7 6"}), "red", {5}), seat_for({}, "red", {5}));
}

TEST(partition_table, never_refuses_the_choice_any) {
  EXPECT_EQ(seat_for(table_of({"default", "blue:9 *", "red:7 *"}), "any", {5}), "red full");
  EXPECT_EQ(seat_for(table_of({"default"}), "any", {5}), "- none");
}

TEST(partition_table, gives_a_name_that_has_not_been_looked_up_nothing) {
  EXPECT_EQ(table_of({"red:7 root @root"}).find(7)->level_of({0, {0}}), member_level::none);
}

TEST(partition_table, knows_which_grants_hold_somebody_down) {
  for (const auto& [members, expected] : {std::pair{"a *=limited", false},
                                          {"a=limited *", true},
                                          {"a=none @b", true},
                                          {"a=none b", false},
                                          {"@a=limited b @c", false},
                                          {"@a=none @b=limited", true}}) {
    const auto table = table_of({std::string{"red:7 "} + members});
    EXPECT_EQ(table.restricts(table.find(7)->grants.front()), expected) << members;
  }
}

TEST(partition_table, names_what_is_wrong_with_a_declaration_and_stays_as_it_was) {
  const auto before = table_of({"red:7 5"});
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "a partition's name is"},
           {"blue 5", "needs its number"},
           {"blue:32767", "from 0 to 32766"},
           {"blue:-1", "from 0 to 32766"},
           {"blue:0", "and no other"},
           {"default:3", "and no other"},
           {"any:3", "reserved"},
           {std::string(32, 'a') + ":3", "a partition's name is"},
           {"blue:7", "clashes with red:7"},
           {"red:8", "clashes with red:7"},
           {"red:7 6 5=none", "has '5' already"},
           {"red:7 6=most", "full, limited or none"},
           {"red:7 6,8", "spaces come between"},
           {"red:7 @", "a member is"},
           {"red:7 4294967295", "such a number"}}) {
    auto table = before;
    EXPECT_THAT(complaint(table.declare(text)), HasSubstr(cause)) << text;
    EXPECT_TRUE(table == before) << text;
  }
}

TEST(partition_table, takes_up_to_its_limits_and_prints_them_as_a_file_can_hold_them) {
  node_settings full;
  for (std::size_t i = 1; i <= partition_table::max_partitions; ++i)
    ASSERT_TRUE(full.partitions.declare(fmt::format("p{0}:{0}", i)));
  EXPECT_THAT(complaint(full.partitions.declare("more:999")), HasSubstr("at most 256 partitions"));
  for (std::size_t i = 0; i < partition_table::max_grants / 64; ++i) {
    auto line = fmt::format("p{0}:{0}", i + 1);
    for (int user = 0; user < 64; ++user)
      line += fmt::format(" @{:x<100}=limited", user);
    ASSERT_TRUE(succeeds(full.partitions.declare(line)));
  }
  EXPECT_THAT(complaint(full.partitions.declare("p1:1 5")), HasSubstr("at most 4096 members"));
  const auto again = settings_in_file(config::print_file(full));
  ASSERT_TRUE(succeeds(again));
  EXPECT_TRUE(again->partitions == full.partitions);
}

TEST(partition_settings, add_up_over_lines_as_people_save_them) {
  const auto settings = settings_in_file("\xEF\xBB\xBFPartition = Red:7\t5=Limited  # ours\r\n"
                                         "partition = red:7 @6, DEFAULT * 5=none\r\n");
  ASSERT_TRUE(succeeds(settings));
  EXPECT_THAT(settings->partitions.declarations(),
              ElementsAre("default * 5=none", "red:7 5=limited @6"));
}

TEST(partition_settings, do_not_empty_the_default_partition_by_mistake) {
  EXPECT_THAT(complaint(settings_in_file("\npartition = default 5=none\n")),
              HasSubstr("rdsd.conf:2: partition: that leaves nobody"));
  EXPECT_TRUE(succeeds(settings_in_file("partition = default 5=none *=none\n")));
}

TEST(partition_choice, is_refused_unless_it_is_a_name_or_a_number_with_a_level) {
  for (const auto* text : {"=full", "red=none", "red=", "7x", "32767", "r d", "r\xc3\xa9", "red:7"})
    EXPECT_FALSE(parse_partition_choice(text)) << text;
  EXPECT_TRUE(parse_partition_choice(std::string(31, 'a') + "=limited"));
  EXPECT_FALSE(parse_partition_choice(std::string(41, '0')));
}

} // namespace
} // namespace rdsd::test
