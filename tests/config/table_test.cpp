#include "tests/config/support.hpp"

#include <fstream>
#include <map>

namespace rdsd::config {
namespace {

TEST(settings_table, prints_each_value_as_it_was_read_and_changes_no_other) {
  const std::map<std::string_view, std::string> by_placeholder{{"", "true"},
                                                               {"ADDR", "fe80::1%1"},
                                                               {"ADDR/BITS", "10.1.0.0/16"},
                                                               {"ADDR:PORT", "127.0.0.1:9"},
                                                               {"ADDR=ADDR:PORT", "::1=[::2]:9"},
                                                               {"ADDR:PORT", "[::1]:9464"},
                                                               {"CLASS", "a tos=1"},
                                                               {"FILE", "/a"},
                                                               {"KIND", "rdma"},
                                                               {"LEVEL", "info"},
                                                               {"LIST", "0,2"},
                                                               {"MIB", "17"},
                                                               {"MODE", "060"},
                                                               {"MS", "17"},
                                                               {"N", "17"},
                                                               {"PATH", "/a"},
                                                               {"SIZE", "17KiB"},
                                                               {"WHEN", "off"},
                                                               {"Q", "per-link"},
                                                               {"RULE", "red:7 5 @6=limited"},
                                                               {"TEXT", "rack 4"},
                                                               {"WHAT", "details"}};
  for (const auto& each : all_settings()) {
    const auto& value = by_placeholder.at(each.placeholder);
    node_settings settings;
    ASSERT_TRUE(each.value.parse(value, settings)) << each.name;
    for (const auto& other : all_settings())
      EXPECT_EQ(other.value.print(settings),
                &other == &each ? value_list{value} : other.value.print({}))
          << each.name << " and " << other.name;
  }
}

TEST(settings_table, prints_a_peer_timeout_that_follows_the_probe_timeout_as_a_default) {
  EXPECT_EQ(outcome_of("probe-timeout = 86400000"), "probe-timeout = 86400000\n");
  EXPECT_EQ(settings_of("probe-timeout = 4000")->peer_timeout.count(), 8000);
}

TEST(settings_table, is_all_in_the_help_with_the_true_defaults) {
  const auto help = command_line({"--help", "--threads", "wrong"})->text;
  for (std::string_view rest = help; !rest.empty();)
    EXPECT_LE(take_line(rest).size(), 100U);
  for (const auto& each : all_settings()) {
    EXPECT_THAT(help, HasSubstr((each.when == changes::live ? "\n* --" : "\n  --") +
                                std::string{each.name} + " "));
    if (const auto usual = each.value.print({}); !usual.empty() && !each.placeholder.empty()) {
      EXPECT_THAT(std::string{each.help}, HasSubstr("(default: " + usual.front() + ")"));
    }
  }
}

TEST(settings_table, is_all_in_the_manual_with_whether_it_reloads) {
  std::vector<std::string> rows;
  std::ifstream page{PAGE};
  for (std::string line; std::getline(page, line);)
    rows.push_back(line);
  for (const auto& each : all_settings())
    EXPECT_THAT(rows, testing::Contains(testing::AllOf(
                          testing::ContainsRegex("^\\| `" + std::string{each.name} + "[ `]"),
                          testing::EndsWith(each.when == changes::live ? "| yes |" : "| no |"))));
}

} // namespace
} // namespace rdsd::config
