#include "actors/config/accounts.hpp"
#include "tests/config/support.hpp"

namespace rdsd::config {
namespace {

TEST(class_settings, are_read_in_any_case_and_order_and_printed_in_one) {
  const auto text = "Class = Quotes  DSCP=46\tuser=root Priority tos=16 user=7 reserved=2048kib\r\n"
                    "class = default weight=4, backup rate=2500Mbit tos=1 user=*\n"
                    "class-buffer = 0\nclass_priority_share = 100";
  EXPECT_EQ(outcome_of(text),
            "class = quotes tos=16 priority reserved=2MiB dscp=46 user=7 user=root\n"
            "class = default weight=4\n"
            "class = backup tos=1 rate=2500mbit user=*\n"
            "class-buffer = 0KiB\nclass-priority-share = 100\n");
  const auto table = settings_of(text)->classes;
  EXPECT_EQ(table.of(1).bits_per_second, 2'500'000'000U);
  EXPECT_EQ(table.of(99).weight, 4U);
  EXPECT_TRUE(table.of(16).admits(7, false));
  EXPECT_FALSE(table.of(16).admits(8, false));
  EXPECT_TRUE(table.of(16).admits(8, true));
}

TEST(class_settings, that_are_wrong_say_where_and_why) {
  for (const auto& [line, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"tos=2", "'tos=2' is no class"},
           {"b", "b: it needs a tos from 1 to 255"},
           {"b tos=256", "b: tos: '256' is not a number"},
           {"b tos=1", "b: a has tos 1 already"},
           {"A tos=2", "a: it is given twice"},
           {"b tos=2 tos=3", "b: tos is given twice"},
           {"b tos=2 weight=0", "b: weight: '0' is not a number from 1 to 1000"},
           {"b tos=2 wait=1", "b: wait: a class has only"},
           {"b tos=2 priority=no", "b: priority takes no value"},
           {"b tos=2 rate=100", "b: rate: '100' is not a whole number of kbit, mbit or gbit"},
           {"b tos=2 rate=18446744073709552kbit", "b: rate: "},
           {"b tos=2 reserved=1KiB", "b: reserved: '1KiB' is not a whole number of KiB, MiB or "
                                     "GiB, from 4KiB to 1GiB"},
           {"b tos=2 dscp=64", "b: dscp: "},
           {"b tos=2 user=", "b: user: "},
           {"b tos=2 user=caf\xc3\xa9", "b: user: "},
           {"default priority", "default: it is everybody's"}})
    EXPECT_THAT(outcome_of("class = a tos=1\nclass = " + line),
                HasSubstr(std::string{"rdsd.conf:2: class: "} + cause));
}

TEST(class_settings, leave_names_to_be_looked_up_apart_and_once) {
  auto running = settings_of("class = a tos=1 user=root")->classes;
  EXPECT_FALSE(running.of(1).admits(0, false));
  ASSERT_TRUE(look_up_class_users(running));
  EXPECT_TRUE(running.of(1).admits(0, false));

  auto wanted = settings_of("class = a tos=1 weight=2 user=root, b tos=2 user=no-such")->classes;
  wanted.keep_accounts_of(running);
  EXPECT_THAT(wanted.unresolved(), testing::ElementsAre(&wanted.rules[1]));
  EXPECT_EQ(look_up_class_users(wanted).error().text, "class: there is no user 'no-such'");
}

TEST(class_settings, have_a_limit_on_classes_and_on_marks) {
  std::string classes;
  std::string marks;
  for (std::size_t i = 1; i <= max_classes; ++i) {
    const auto line = "class = c" + std::to_string(i) + " tos=" + std::to_string(i);
    classes += line + '\n';
    marks += i <= max_marks ? line + " dscp=" + std::to_string(i) + '\n' : "";
  }
  EXPECT_TRUE(settings_of(classes + "class = default"));
  EXPECT_THAT(outcome_of(classes + "class = z tos=99"), HasSubstr("more than 31 classes"));
  EXPECT_TRUE(settings_of(marks + "class = z tos=99 dscp=1"));
  EXPECT_THAT(outcome_of(marks + "class = z tos=99 dscp=9"), HasSubstr("more than 4 different"));
}

} // namespace
} // namespace rdsd::config
