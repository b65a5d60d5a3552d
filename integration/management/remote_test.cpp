// Managing one node from another.
#include "api/control/asking.hpp"
#include "integration/config/configured.hpp"
#include "integration/management/managing.hpp"
#include "integration/rails/links.hpp"
#include "integration/security/wiretap.hpp"
#include "transport/security/management_call.hpp"

namespace rdsd::harness {
namespace {

class managing_remotely : public testing::Test {
protected:
  words with_key(words flags = {}) const {
    flags.insert(flags.end(), {"--management-key-file", key.path()});
    return flags;
  }

  static words aimed_at(const node& target, words command, const key_file* used) {
    command.insert(command.end(), {"--node", to_string(target.address())});
    if (used != nullptr)
      command.insert(command.end(), {"--key-file", used->path()});
    return command;
  }

  nlohmann::json ask(const node& target, words command, const key_file* used) const {
    return managed(home, aimed_at(target, std::move(command), used));
  }

  static control::service_answer put(const client& from, const node& target,
                                     std::string_view question, std::uint8_t version = 1) {
    return value_of(control::ask(from.fd(), target.address(), service_kind::management, version,
                                 management_wire::as_bytes(question),
                                 std::chrono::steady_clock::now() + patience()));
  }

  static management_call::state step(management_call& call, const client& from,
                                     const node& target) {
    return call.take(management_wire::as_text(put(from, target, call.question()).body));
  }

  const key_file key{{7}};
  const key_file wrong_key{{8}};
  const node home;
};

TEST_F(managing_remotely, is_off_until_there_is_a_key_and_follows_its_file) {
  const configured_node far{"read-protection = none"};
  EXPECT_EQ(ending_of(ask(far, {"get", "node"}, nullptr)), "off");
  EXPECT_EQ(ending_of(ask(far, {"get", "node"}, &key)), "off");
  EXPECT_EQ(ending_of(ask(far, {"get", "--key-file", far.path()}, nullptr)), "bad_key_file");
  const key_file both{{8, 7}};
  far.reload("management-key-file = " + both.path());
  EXPECT_EQ(ask(far, {"set", "description=far"}, &key).at("description"), "far");
  EXPECT_EQ(attribute_of(far, "description"), "far");
  EXPECT_EQ(attribute_of(home, "description"), nullptr);
  write_file(both.path(), read_file(wrong_key.path()));
  EXPECT_THAT(reload_at(far.socket_path()).summary, HasSubstr("changed management keys"));
  EXPECT_EQ(ending_of(ask(far, {"get", "node"}, &key)), "wrong_key");
  EXPECT_EQ(run_on(home, aimed_at(far, {"rdsctl", "get", "description"}, nullptr),
                   {.environment = {{"RDSD_MANAGEMENT_KEY_FILE", wrong_key.path()}}})
                .output,
            "far\n");
}

TEST_F(managing_remotely, each_level_key_and_method_is_served_or_refused_and_counted) {
  const node far{{.flags = with_key()}};
  const std::vector<words> commands{{"get", "description"},
                                    {"get", "rails"},
                                    {"get", "allow-peer"},
                                    {"set", "description=x"},
                                    {"clear", "discards"}};
  std::uint64_t violations = 0;
  for (const auto& [level, open] :
       std::vector<std::pair<std::string, std::size_t>>{{"all", 0}, {"details", 1}, {"none", 2}}) {
    managed(far, {"set", "read-protection=" + level});
    for (std::size_t i = 0; i < commands.size(); ++i) {
      SCOPED_TRACE(level + " " + commands[i].back());
      EXPECT_EQ(ending_of(ask(far, commands[i], &key)), "done");
      EXPECT_EQ(ending_of(ask(far, commands[i], &wrong_key)), "wrong_key");
      EXPECT_EQ(ending_of(ask(far, commands[i], nullptr)), i < open ? "done" : "key_needed");
      violations += i < open ? 1 : 2;
    }
  }
  // A question is repeated if its answer is slow.
  EXPECT_GE(far.counter("management_key_violations"), violations);
}

TEST_F(managing_remotely, no_key_shows_on_the_wire_or_in_any_output) {
  const node far{{.flags = with_key({"--log-level", "debug"})}};
  const wiretap tap{far.at(tcp_port)};
  const node near{{.flags = {"--peer", tap.peer_flag(), "--listen-port", "16399"}}};
  std::string shown;
  for (const auto* used : {&key, &wrong_key}) {
    for (const words& command : {words{"set", "description=confidential"}, words{"get"}}) {
      const auto ended = rdsctl_on(near, aimed_at(far, command, used));
      EXPECT_EQ(ended.status, used == &key ? 0 : 1);
      shown += ended.output + ended.errors;
    }
  }
  const auto digits = read_file(key.path()).substr(0, 64);
  const auto slip = rdsctl_on(near, aimed_at(far, {"get", "--key-file", digits}, nullptr));
  EXPECT_EQ(slip.status, 2);
  shown += slip.errors + far.log() + near.log() + far.status().dump() + tap.recording();
  EXPECT_THAT(shown, AllOf(HasSubstr("RDSQ"), HasSubstr("a wrong management key")));
  EXPECT_EQ(count_in(tap.recording(), "confidential"), 0U);
  EXPECT_EQ(count_in(shown, digits.substr(0, 20)), 0U);
  EXPECT_EQ(count_in(shown, std::string(8, '\xaa')), 0U);
}

TEST_F(managing_remotely, a_repeated_question_is_applied_once_and_only_by_the_daemon_it_was_for) {
  node far{{.flags = with_key()}};
  const node other{{.flags = with_key()}};
  const client asking{home};
  auto call = value_of(management_call::begin(
      static_cast<std::uint8_t>(service_kind::management), far.address(),
      value_of(management_keys::of(value_of(read_key_file(key.path()))))->secrets().front(),
      R"({"version":1,"method":"set","items":[{"name":"description","value":"first"}]})"));
  ASSERT_EQ(step(call, asking, far), management_call::state::going);
  auto first = call;
  ASSERT_EQ(step(first, asking, far), management_call::state::replied);
  managed(far, {"set", "description=second"});
  auto repeat = call;
  ASSERT_EQ(step(repeat, asking, far), management_call::state::replied);
  EXPECT_EQ(repeat.reply(), first.reply());
  EXPECT_EQ(attribute_of(far, "description"), "second");
  far.restart();
  for (const auto* target : std::array<const node*, 2>{&far, &other}) {
    EXPECT_EQ(ending_of(ask(*target, {"get", "node"}, &key)), "done");
    EXPECT_EQ(step(call, asking, *target), management_call::state::refused);
    EXPECT_EQ(attribute_of(*target, "description"), nullptr);
  }
  const auto newer = put(asking, far, call.question(), 2).header;
  EXPECT_TRUE(newer.status == answer_status::wrong_version && newer.version == 1);
}

TEST_F(managing_remotely, the_key_gives_no_file_no_other_key_and_no_new_peers) {
  const node far{{.flags = with_key()}};
  for (const std::string name : {"key-file", "management-key-file"})
    EXPECT_EQ(ending_of(ask(far, {"set", "description=x", name + "=" + wrong_key.path()}, &key)),
              "denied " + name);
  EXPECT_EQ(ending_of(ask(far, {"set", "allow-peer+=127.0.0.0/8"}, &key)), "denied allow-peer");
  EXPECT_EQ(attribute_of(far, "configuration/generation"), 1);
}

TEST_F(managing_remotely, records_are_read_and_cleared_and_a_second_error_leaves_the_first) {
  const node far{{.flags = with_key()}};
  const std::string first = "first_errors/management_key_violation";
  EXPECT_EQ(attribute_of(far, first), nullptr);
  ask(far, {"get", "node"}, &wrong_key);
  ask(far, {"get", "node"}, nullptr);
  wait_for("both violations", [&] {
    const auto record = attribute_of(far, first);
    return record.is_object() && record.at("total") >= 2;
  });
  const client sender{far};
  {
    const client full{far};
    full.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
    wait_for("an entry in the congestion log", [&] {
      std::ignore = sender.try_send(full.name(), std::string(64U << 10, 'x'));
      return !attribute_of(far, "congestion_log").empty();
    });
  }
  wait_for("the congestion to end",
           [&] { return !attribute_of(far, "congestion_log").at(0).at("ended").is_null(); });
  EXPECT_EQ(ending_of(ask(far, {"clear", first, "congestion_log", "node"}, &key)),
            "read_only node");
  EXPECT_THAT(ask(far, {"clear", first}, &key).at(first).dump(),
              HasSubstr("a wrong management key"));
  EXPECT_EQ(attribute_of(far, first), nullptr);
  EXPECT_FALSE(ask(far, {"clear", "*"}, &key).at("congestion_log").empty());
  EXPECT_TRUE(attribute_of(far, "congestion_log").empty());
}

TEST_F(managing_remotely, no_table_of_partitions_locks_the_key_out) {
  const node far{{.flags = with_key({"--read-protection", "none"})}};
  EXPECT_EQ(ending_of(ask(far, {"set", "partition=default *=none"}, &key)), "done");
  managed(home, {"set", "partition=default *=none"});
  EXPECT_EQ(ending_of(ask(far, {"get", "rails"}, nullptr)), "key_needed");
  EXPECT_EQ(ending_of(ask(far, {"unset", "partition"}, &key)), "done");
}

TEST_F(managing_remotely, the_rail_that_a_set_came_by_is_disabled_unless_it_is_the_last) {
  node far{on_two_rails(with_key())};
  const node near{on_two_rails()};
  const auto first = mode_name(far.options().addresses[0]);
  const auto second = mode_name(far.options().addresses[1]);
  const auto set = [&](const std::string& what) {
    return managed(near, aimed_at(far, {"set", what}, &key));
  };
  set("description=linked");
  await_link(far, far.options().addresses[1], "standby");
  await_redundancy(near, "symmetric");
  EXPECT_EQ(set(first + "=disabled").at(first), "disabled");
  await_link(far, far.address(), "down");
  EXPECT_EQ(ending_of(set(second + "=disabled")), "would_cut_off " + second);
  EXPECT_EQ(set(first + "=enabled").at(first), "enabled");
  await_redundancy(far, "symmetric");
}

TEST_F(managing_remotely, a_reply_of_several_answers_comes_whole) {
  constexpr std::size_t absent_peers = 300;
  const node far{{.flags = with_key({"--user-destinations", "1000", "--log-level", "error"})}};
  const client sender{far};
  for (std::size_t i = 0; i < absent_peers; ++i)
    sender.send({fresh_loopback_address(), 4000}, "x");
  wait_for("all peers", [&] { return far.column("peers", "state").size() == absent_peers; });
  const auto peers = ask(far, {"get", "peers", "--timeout", "30"}, &key).at("peers");
  EXPECT_EQ(peers.size(), absent_peers + 1);
  EXPECT_GT(peers.dump().size(), max_answer_bytes);
}

TEST_F(managing_remotely, a_node_that_is_silent_times_out_and_the_set_never_arrives) {
  const node far{{.flags = with_key()}};
  far.process().pause();
  const auto printed = ask(far, {"set", "description=late", "--timeout", "0.2"}, &key);
  far.process().resume();
  EXPECT_EQ(ending_of(printed), "timed_out");
  EXPECT_FALSE(printed.at("error").contains("in_doubt"));
  EXPECT_EQ(ask(far, {"get", "description"}, &key).at("description"), nullptr);
}

} // namespace
} // namespace rdsd::harness
