// `rdsctl get`, `set` and `clear` on the node's own host.
#include "integration/config/configured.hpp"
#include "integration/embedded/embedded.hpp"
#include "integration/management/managing.hpp"
#include "integration/partitions/support.hpp"
#include "integration/rails/links.hpp"
#include "integration/users/users.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

nlohmann::json agent_says(const node& home, std::string_view body) {
  const daemon_choice choice{home.socket_path()};
  return nlohmann::json::parse(value_of(control::manage(body)));
}

TEST(managing, get_shows_a_value_bare_and_sections_as_tables) {
  const node home{{.flags = {"--description", "rack 4"}}};
  EXPECT_EQ(rdsctl_on(home, {"get", "description"}).output, "rack 4\n");
  EXPECT_THAT(rdsctl_on(home, {"get"}).output,
              AllOf(ContainsRegex("description +rack 4\n"), ContainsRegex("user-sockets +12288\n"),
                    ContainsRegex(to_string(home.address()) + " +up +enabled"),
                    ContainsRegex("probe-timeout +200\n"), HasSubstr("\ndiscards\n")));
  EXPECT_EQ(attribute_of(home, "node/id"), home.status().at("node").at("id"));
}

TEST(managing, a_set_takes_effect_and_its_reply_is_what_a_get_then_shows) {
  const node home;
  const auto set = managed(home, {"set", "description=Zürich", "limits/user-sockets=01",
                                  "log-level=DEBUG", mode_name(home.address()) + "=Drained"});
  EXPECT_EQ(set, managed(home, {"get", "description", "limits/user-sockets", "log-level",
                                mode_name(home.address())}));
  EXPECT_EQ(set.at("description"), "Zürich");
  EXPECT_EQ(set.at("limits/user-sockets"), 1);
  EXPECT_EQ(set.at(mode_name(home.address())), "drained");
  const client only{home};
  EXPECT_THROW(client{home}, std::exception);
}

TEST(managing, a_batch_with_a_wrong_item_names_it_and_changes_nothing) {
  const node home;
  const words state{"get", "settings", "rails", "configuration"};
  const auto before = managed(home, state);
  for (const auto& [wrong, expected] : std::vector<std::pair<std::string, std::string>>{
           {"probe-timeout=soon", "bad_value probe-timeout"},
           {"peer-timeout=300", "bad_value peer-timeout"},
           {"key-file=" + (home.socket_path().parent_path() / "none").string(),
            "bad_value key-file"},
           {"threads=3", "needs_restart threads"},
           {"node/id=1", "read_only node/id"},
           {"colour=red", "unknown_attribute colour"}})
    EXPECT_EQ(ending_of(managed(home, {"set", "description=new",
                                       mode_name(home.address()) + "=disabled", wrong})),
              expected);
  EXPECT_EQ(managed(home, state), before);
  EXPECT_EQ(rdsctl_on(home, {"set", "description=new", "probe-timout=20"}).errors,
            "rdsctl: probe-timout: there is no setting 'probe-timout'; did you mean "
            "'probe-timeout'? (unknown_attribute); nothing has changed\n");
  for (const words& usage : {words{"set", "description"}, words{"clear"}, words{"set", "a=\xff"},
                             words{"get", "--key-file", "k", "node"}})
    EXPECT_EQ(rdsctl_on(home, usage).status, 2) << usage.back();
}

TEST(managing, a_request_that_cannot_be_read_is_refused_and_costs_nobody_else) {
  const node home;
  EXPECT_EQ(ending_of(agent_says(home, "")), "bad_request");
  EXPECT_EQ(ending_of(agent_says(home, std::string(control::max_body_bytes, '['))), "bad_request");
  EXPECT_EQ(ending_of(agent_says(home, R"({"version":2})")), "bad_version");
  EXPECT_EQ(ending_of(agent_says(home, R"({"version":1,"method":"trap"})")), "bad_method");
  const auto ask = [&home](control::verb what, std::size_t bytes) {
    return failure_of(
        control::ask_daemon(home.socket_path(), {.what = what}, -1, std::string(bytes, ' ')));
  };
  EXPECT_EQ(ask(control::verb::manage, control::max_body_bytes + 1).code, EMSGSIZE);
  EXPECT_EQ(ask(control::verb::status, 1).code, EPROTO);
  EXPECT_EQ(attribute_of(home, "counters/management_refusals"), 4);
  EXPECT_EQ(home.counter("actor_failures"), 0U);
}

TEST(managing, a_set_outlasts_a_reload_and_ends_with_unset_or_a_restart) {
  configured_node home{"probe-interval = 1000\ndescription = old"};
  managed(home, {"set", "probe-interval=2000", "description=set"});
  EXPECT_THAT(home.reload("probe-interval = 3000\nconnect-timeout = 77").summary,
              AllOf(HasSubstr("changed connect-timeout;"),
                    HasSubstr("set at run time: description, probe-interval")));
  EXPECT_EQ(attribute_of(home, "probe-interval"), 2000);
  home.write("a file that is half edited");
  EXPECT_EQ(managed(home, {"unset", "probe-interval"}).at("probe-interval"), 3000);
  EXPECT_EQ(home.configuration().at("set"), nlohmann::json::array({"description"}));
  home.write("description = new");
  home.restart();
  EXPECT_EQ(attribute_of(home, "description"), "new");
}

TEST(managing, no_reader_sees_half_a_batch) {
  const node home{on_two_rails()};
  const auto rail = mode_name(home.address());
  const auto ask = [&home](const std::string& method, const nlohmann::json& items) {
    const auto got = value_of(control::ask_daemon(
        home.socket_path(), {.what = control::verb::manage}, -1,
        nlohmann::json{{"version", 1}, {"method", method}, {"items", items}}.dump()));
    return nlohmann::json::parse(
               read_file("/proc/self/fd/" + std::to_string(got.attached[0].get())))
        .at("items");
  };
  const auto set_both = [&](const char* mode) {
    ask("set", {{{"name", "description"}, {"value", mode}}, {{"name", rail}, {"value", mode}}});
  };
  set_both("enabled");
  const background writer{[&] {
    for (int round = 0; round < 60; ++round)
      set_both(round % 2 == 0 ? "drained" : "enabled");
  }};
  for (int round = 0; round < 60; ++round) {
    const auto seen = ask("get", {{{"name", "description"}}, {{"name", rail}}});
    ASSERT_EQ(seen.at(0).at("value"), seen.at(1).at("value"));
  }
}

TEST(managing, set_and_link_obey_one_table_of_modes_and_lose_no_datagram) {
  const node a{on_two_rails()};
  const node b{on_two_rails()};
  numbered_client sender{a};
  numbered_client receiver{b};
  const steady_stream stream{sender, receiver};
  await_redundancy(a, "symmetric");
  const auto rail = to_string(a.address());
  const auto name = mode_name(a.address());
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_EQ(managed(a, {"set", name + "=disabled"}).at(name), "disabled");
  await_link(a, a.address(), "down");
  stream.await_progress();
  EXPECT_EQ(ending_of(managed(a, {"set", name + "=drained"})), "not_allowed " + name);
  EXPECT_THAT(rdsctl_on(a, {"link", "drain", rail}).errors, HasSubstr("must be enabled before"));
  EXPECT_EQ(rdsctl_on(a, {"link", "disable", rail}).status, 0);
  EXPECT_EQ(attribute_of(a, name), "disabled");
  EXPECT_EQ(rdsctl_on(a, {"link", "enable", rail}).status, 0);
  await_redundancy(a, "symmetric");
  const auto link = "links/" + link_from(a, a.address()).at("id").dump() + "/mode";
  EXPECT_EQ(managed(a, {"set", link + "=drained"}).at(link), "drained");
  await_link(a, a.address(), "drained");
  stream.await_progress();
}

/// The first line of the metrics that begins so.
std::string metric_line(const endpoint& port, const std::string& start) {
  const auto connection = tcp_connect(port.address, port);
  const std::string_view asked = "GET /metrics HTTP/1.0\r\n\r\n";
  ::send(connection.get(), asked.data(), asked.size(), MSG_NOSIGNAL);
  std::string page;
  std::array<char, 4096> some{};
  for (ssize_t got = 1; got > 0 && polls(connection.get(), POLLIN);)
    if ((got = ::read(connection.get(), some.data(), some.size())) > 0)
      page.append(some.data(), static_cast<std::size_t>(got));
  const auto at = page.find('\n' + start) + 1;
  return page.substr(at, page.find('\n', at) - at);
}

TEST(managing, clear_moves_only_what_is_selected_and_no_metric_falls) {
  const endpoint port{fresh_loopback_address(), 9464};
  const node a{{.addresses = {port.address}, .flags = {"--metrics", to_string(port)}}};
  const node b;
  const client sender{a};
  const client receiver{b};
  for (int i = 0; i < 3; ++i)
    exchange(sender, receiver);
  sender.send(b.at(9), "to nobody");
  a.await_counter("datagrams_refused", 1);
  const auto peer = "peers/" + to_string(b.address());
  const auto cleared = managed(a, {"clear", "counters/datagrams_s*", peer, "discards"});
  EXPECT_EQ(cleared.at("counters/datagrams_sent"), 4);
  EXPECT_EQ(cleared.at(peer + "/datagrams_sent"), 4);
  EXPECT_EQ(cleared.at("discards/refused_no_socket"), 1);
  exchange(sender, receiver);
  EXPECT_EQ(attribute_of(a, "counters/datagrams_sent"), 1);
  EXPECT_EQ(attribute_of(a, peer + "/datagrams_sent"), 1);
  EXPECT_EQ(attribute_of(a, "discards/refused_no_socket"), 0);
  EXPECT_EQ(a.counter("datagrams_sent"), 1U);
  EXPECT_EQ(a.counter("datagrams_acknowledged"), 4U);
  EXPECT_EQ(a.total("links", "datagrams_sent"), 5U);
  EXPECT_THAT(rdsctl_on(a, {"clear", "links"}).output, ContainsRegex("/datagrams_sent +5\n"));
  EXPECT_EQ(a.total("links", "datagrams_sent"), 0U);
  EXPECT_EQ(metric_line(port, "rdsd_datagrams_sent_total"), "rdsd_datagrams_sent_total 5");
  EXPECT_THAT(metric_line(port, "rdsd_peer_sent_datagrams_total"), testing::EndsWith("} 5"));
}

TEST(managing, partitions_and_classes_are_set_shown_and_cleared_one_by_one) {
  const node a;
  const node b{{.flags = {"--partition", "red:7 *"}}};
  managed(a, {"set", "partition=red:7 *,blue:9 0", "class+=bulk tos=8 weight=2"});
  EXPECT_EQ(attribute_of(a, "partitions/blue/number"), 9);
  managed(a, {"set", "class-=bulk", "class+=bulk tos=8 weight=5"});
  EXPECT_EQ(attribute_of(a, "classes/BULK/weight"), 5);
  const auto red = member(a, "red");
  checked(rds_setsockopt(red.fd(), SOL_RDS, RDSD_CLASS, "bulk", 4), "cannot choose the class");
  EXPECT_TRUE(reaches(red, member(b, "red")));
  EXPECT_TRUE(reaches(client{a}, client{b}));
  const auto cleared = managed(a, {"clear", "partitions/red", "classes/bulk"});
  EXPECT_EQ(cleared.at("partitions/red/datagrams_acknowledged"), 1);
  EXPECT_EQ(cleared.at("classes/bulk/datagrams_sent"), 1);
  EXPECT_EQ(
      managed(a, {"get", "partitions/red/datagrams_acknowledged", "partitions/red/full_sockets",
                  "partitions/default/datagrams_acknowledged", "classes/*/datagrams_sent"}),
      nlohmann::json::parse(R"({"partitions/red/datagrams_acknowledged": 0,
              "partitions/red/full_sockets": 1, "partitions/default/datagrams_acknowledged": 1,
              "classes/bulk/datagrams_sent": 0, "classes/default/datagrams_sent": 1})"));
  managed(a, {"set", "partition-=red"});
  EXPECT_FALSE(reaches(red, member(b, "red")));
}

TEST(managing, an_embedded_node_has_an_agent_too) {
  const scratch_folder folder;
  const std::string path = folder.path() / "inside.sock";
  const embedded inside{0, {"--socket", path}};
  EXPECT_EQ(output_of(built({"rdsctl", "set", "probe-timeout=50"}),
                      {.environment = {{"RDSD_SOCKET", path}}}),
            "  probe-timeout  50\n");
}

using managing_users = as_root;

TEST_F(managing_users, others_read_what_status_shows_them_and_change_nothing) {
  const shared_node home{{"--partition", "hers:7 61001 61002", "--partition", "secret:9 61002"}};
  const auto as_alice = [&home](const std::string& method, const std::string& item) {
    return as(alice, [&] {
      return agent_says(home,
                        R"({"version":1,"method":")" + method + R"(","items":[)" + item + "]}");
    });
  };
  EXPECT_EQ(ending_of(as_alice("get", R"({"name":"rails"},{"name":"limits"})")), "done");
  EXPECT_EQ(ending_of(as_alice("get", R"({"name":"allow-peer"})")), "denied allow-peer");
  EXPECT_THAT(as_alice("get", R"({"name":"*"})").dump(),
              AllOf(HasSubstr("discards"), HasSubstr("hers"),
                    testing::Not(ContainsRegex("allow-peer|secret|61002\""))));
  EXPECT_EQ(ending_of(as_alice("set", R"({"name":"description","value":"mine"})")), "denied");
  EXPECT_EQ(ending_of(as_alice("clear", R"({"name":"counters"})")), "denied");
  EXPECT_EQ(attribute_of(home, "description"), nullptr);
  EXPECT_EQ(attribute_of(home, "counters/management_refusals"), 3);
}

} // namespace
} // namespace rdsd::harness
