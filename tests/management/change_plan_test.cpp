#include "actors/config/file.hpp"
#include "actors/management/change_plan.hpp"

#include <gmock/gmock.h>

namespace rdsd::management {
namespace {

ip_address host_at(std::string_view text) {
  return *ip_address::parse(text);
}

item setting_to(std::string name, std::string value, edit how = edit::assign) {
  return {std::move(name), how, {std::move(value)}};
}

/// A node with two rails, and a link on each to one peer.
class set_plan : public testing::Test {
protected:
  set_plan() {
    given.from_file = *config::parse_file("peer-timeout = 1000\nallow-peer = 10.0.0.0/8", "/f");
    given = *config::with_sets(given, {});
    peers[0].addresses = {host_at("10.1.0.2")};
    peers[0].links = {{.id = 1, .path = {{rails[0].address, host_at("10.1.0.2")}}, .is_up = true},
                      {.id = 2, .path = {{rails[1].address, host_at("10.2.0.2")}}, .is_up = true}};
  }

  /// The error and its item, or else the orders. The settings are taken on.
  std::string set(std::vector<item> items, bool is_remote = false) {
    const request asked{method::set, std::move(items)};
    const authority caller{secrecy::operators, is_remote};
    auto modes = std::make_shared<std::map<ip_address, link_mode>>();
    for (const auto& each : rails)
      (*modes)[each.address] = each.mode;
    const auto planned = plan_changes(
        asked, std::get<0>(look_up(asked, caller)), caller,
        {&given, [this](config::layer sets) { return config::with_sets(given, std::move(sets)); },
         rails, peers, modes, is_remote ? std::optional{host_at("10.1.0.2")} : std::nullopt});
    if (const auto* wrong = std::get_if<refusal>(&planned)) {
      complaint = wrong->text;
      return std::string{name_of(wrong->code)} + " " + std::to_string(wrong->item.value());
    }
    const auto& plan = std::get<change_plan>(planned);
    given = plan.settings.value_or(given);
    std::string orders;
    for (const auto& each : plan.orders)
      orders += (each.link != 0 ? std::to_string(each.link) : to_string(each.rail)) + " " +
                std::string{to_string(each.mode)} + ";";
    return orders;
  }

  config::value_list value_of(std::string_view name) const {
    return (*config::find_setting(name))->value.print(given.settings);
  }

  config::configuration given;
  std::vector<rail> rails{{host_at("10.1.0.1")}, {host_at("10.2.0.1")}};
  std::vector<peer_status> peers = std::vector<peer_status>(1);
  std::string complaint;
};

TEST_F(set_plan, each_pair_of_modes_is_allowed_ignored_or_refused_as_the_manual_says) {
  std::string table;
  for (const auto from : {link_mode::enabled, link_mode::drained, link_mode::disabled}) {
    rails[0].mode = from;
    for (const std::string to : {"enabled", "drained", "disabled"}) {
      const auto got = set({setting_to("rails/10.1.0.1/mode", to)});
      table += got == "10.1.0.1 " + to + ";" ? "yes," : got + ",";
    }
  }
  EXPECT_EQ(table, "yes,yes,yes,"
                   "yes,,yes,"
                   "yes,not_allowed 0,,");
}

TEST_F(set_plan, each_fault_names_its_item) {
  const std::vector<std::pair<item, std::string>> cases{
      {setting_to("threads", "2"), "needs_restart"},
      {setting_to("node/id", "2"), "read_only"},
      {setting_to("counters/reloads", "0"), "read_only"},
      {setting_to("rails/*/mode", "drained"), "read_only"},
      {setting_to("rails/10.9.0.1/mode", "drained"), "unknown_attribute"},
      {setting_to("links/9/mode", "drained"), "unknown_attribute"},
      {setting_to("links/1/mode", "armed"), "bad_value"},
      {setting_to("probe-timeout", "9"), "bad_value"},
      {setting_to("probe-timeout", "600"), "bad_value"}, // The file's peer timeout is too short.
      {setting_to("probe-timeout", "20", edit::add), "bad_value"},
      {{"probe-timeout", edit::assign, {"20", "30"}}, "bad_value"},
      {setting_to("key-file", "relative"), "bad_value"},
      {setting_to("allow-peer", "10.5.0.0/16", edit::remove), "bad_value"},
      {setting_to("allow-peer", "10.0.0.0/8", edit::remove), "bad_value"}, // All would be allowed.
      {setting_to("node/description", "again"), "bad_request"}};
  for (const auto& [wrong, code] : cases)
    EXPECT_EQ(set({setting_to("description", "x"), wrong, setting_to("log-level", "off")}),
              code + " 1")
        << wrong.name;
}

TEST_F(set_plan, a_description_is_one_short_line_and_never_a_key) {
  const std::string key(64, 'a');
  for (const auto& wrong : {std::string(257, 'x'), std::string{"a\033[2Jb"}, key})
    EXPECT_EQ(set({setting_to("description", wrong)}), "bad_value 0");
  EXPECT_THAT(complaint, testing::Not(testing::HasSubstr(key)));
  EXPECT_EQ(set({setting_to("description", std::string(256, 'x'))}), "");
}

TEST_F(set_plan, settings_that_need_each_other_are_set_together_and_unset_shows_the_file) {
  EXPECT_EQ(set({setting_to("probe-timeout", "600"), setting_to("peer-timeout", "1200")}), "");
  EXPECT_EQ(set({{"peer-timeout", edit::unset}}), "bad_value 0");
  EXPECT_EQ(set({{"peer-timeout", edit::unset}, {"probe-timeout", edit::unset}}), "");
  EXPECT_THAT(value_of("peer-timeout"), testing::ElementsAre("1000"));
  EXPECT_EQ(set({setting_to("peer-timeout", "")}), "");
  EXPECT_THAT(value_of("peer-timeout"), testing::ElementsAre("5000"));
}

TEST_F(set_plan, a_list_is_replaced_added_to_and_taken_from) {
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_EQ(set({setting_to("allow-peer", "FD00:0::1, 11.0.0.1", edit::add)}), "");
  EXPECT_THAT(value_of("allow-peer"), testing::ElementsAre("10.0.0.0/8", "fd00::1", "11.0.0.1"));
  EXPECT_EQ(set({setting_to("allow-peer", "11.0.0.1/32", edit::remove),
                 setting_to("allow-peer", "10.0.0.0/8", edit::remove)}),
            "");
  EXPECT_THAT(value_of("allow-peer"), testing::ElementsAre("fd00::1"));
  EXPECT_EQ(set({setting_to("allow-peer", "12.0.0.1")}), "");
  EXPECT_THAT(value_of("allow-peer"), testing::ElementsAre("12.0.0.1"));
}

TEST_F(set_plan, a_remote_caller_changes_no_file_and_not_whom_the_node_trusts) {
  for (const auto& each : config::all_settings())
    EXPECT_FALSE(each.value.form == config::shape::path && is_set_remotely(each)) << each.name;
  for (const char* name : {"key-file", "management-key-file", "key-optional", "allow-peer",
                           "kernel-peer", "peer", "dial-subnet", "read-protection"})
    for (const auto how : {edit::assign, edit::unset})
      EXPECT_EQ(set({{name, how}}, true), "denied 0") << name;
  EXPECT_EQ(set({setting_to("user-sockets", "9")}, true), "");
}

TEST_F(set_plan, a_remote_caller_cannot_close_its_last_link) {
  const auto first = setting_to("rails/10.1.0.1/mode", "disabled");
  const auto second = setting_to("links/2/mode", "disabled");
  EXPECT_EQ(set({first}, true), "10.1.0.1 disabled;");
  EXPECT_EQ(set({first, second}, true), "would_cut_off 1");
  EXPECT_EQ(set({first, second}), "10.1.0.1 disabled;2 disabled;");
  peers[0].links[1].is_up = false;
  EXPECT_EQ(set({first}, true), "would_cut_off 0");
  EXPECT_EQ(set({setting_to("rails/10.1.0.1/mode", "drained")}, true), "10.1.0.1 drained;");
}

TEST_F(set_plan, a_link_is_no_freer_than_its_rail_and_enabling_comes_first) {
  rails[1].mode = link_mode::disabled;
  EXPECT_EQ(set({setting_to("links/2/mode", "drained")}), "not_allowed 0");
  EXPECT_EQ(
      set({setting_to("links/2/mode", "drained"), setting_to("rails/10.1.0.1/mode", "disabled"),
           setting_to("rails/10.2.0.1/mode", "enabled")}),
      "10.2.0.1 enabled;10.1.0.1 disabled;2 drained;");
  peers[0].links[0].is_kernel = true;
  EXPECT_EQ(set({setting_to("links/1/mode", "drained")}), "not_allowed 0");
}

} // namespace
} // namespace rdsd::management
