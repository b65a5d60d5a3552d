#include "actors/management/baselines.hpp"
#include "actors/management/job_queue.hpp"

#include <gmock/gmock.h>

namespace rdsd::management {
namespace {

using namespace std::chrono_literals;

std::string told(const refusal& why) {
  return std::string{name_of(why.code)} + (why.item ? " " + std::to_string(*why.item) : "");
}

std::string verdict_on(std::string_view text) {
  const auto asked = parse_request(text);
  return asked.index() == 0 ? "taken" : told(std::get<refusal>(asked));
}

TEST(agent_request, each_fault_has_its_own_error_and_the_version_is_checked_first) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "bad_request"},
      {"[1]", "bad_request"},
      {std::string(30000, '[') + std::string(30000, ']'), "bad_request"},
      {R"({"version":2,"method":"dance"})", "bad_version"},
      {R"({"version":"1","method":"get","items":[{"name":"a"}]})", "bad_version"},
      {R"({"version":1,"method":"dance"})", "bad_method"},
      {R"({"version":1,"method":"get","items":[]})", "bad_request"},
      {R"({"version":1,"method":"get","items":[{"name":"a"})", "bad_request"},
      {R"({"version":1,"method":"set","items":[{"name":"a","value":1}],"dry":1})", "bad_request"},
      {R"({"version":1,"method":"get","items":[{"name":"a"},7]})", "bad_request 1"},
      {R"({"version":1,"method":"get","items":[{"name":"a","value":1}]})", "bad_request 0"},
      {R"({"version":1,"method":"set","items":[{"name":"a"}]})", "bad_request 0"},
      {R"({"version":1,"method":"set","items":[{"name":"a","value":{}}]})", "bad_request 0"},
      {R"({"version":1,"method":"set","items":[{"name":"a","value":[[]]}]})", "bad_request 0"},
      {R"({"version":1,"method":"set","items":[{"name":"a","edit":"x","value":1}]})",
       "bad_request 0"},
      {R"({"version":1,"method":"set","items":[{"name":"[[\"[","value":[1,true,"x"]}]})", "taken"}};
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(verdict_on(text), expected) << text.substr(0, 80);
}

TEST(agent_request, a_batch_has_a_limit_and_is_read_as_it_was_written) {
  request asked{method::set, std::vector<item>(max_items, {"a", edit::add, {"b", "c"}})};
  asked.items[0] = {"d", edit::unset};
  asked.items[1] = {"e"};
  EXPECT_TRUE(std::get<request>(parse_request(encode(asked))) == asked);
  asked.items.push_back({"f"});
  EXPECT_EQ(verdict_on(encode(asked)), "too_large");
}

class agent_attributes : public testing::Test {
protected:
  /// "NAME=VALUE ...", or the error.
  std::string ask(method what, const std::vector<std::string>& names,
                  secrecy reads = secrecy::operators) {
    request asked{what};
    for (const auto& each : names)
      asked.items.push_back({each});
    const auto named = look_up(asked, {reads});
    if (const auto* wrong = std::get_if<refusal>(&named))
      return told(*wrong);
    auto shown = status;
    cleared.follow(shown);
    cleared.apply(shown);
    const auto tree = attribute_tree(shown, node_settings{.description = "rack 4"});
    const auto reply = what == method::get ? read_out(tree, std::get<0>(named))
                                           : cleared.clear(tree, std::get<0>(named));
    if (const auto* wrong = std::get_if<refusal>(&reply))
      return told(*wrong);
    std::string text;
    for (const auto parsed = parse_reply(std::get<0>(reply));
         const auto& each : parsed->at("items"))
      text += (text.empty() ? "" : " ") + each.at("name").get<std::string>() + "=" +
              each.at("value").dump();
    return text;
  }
  std::string get(const std::vector<std::string>& names) { return ask(method::get, names); }
  std::string clear(const std::vector<std::string>& names) { return ask(method::clear, names); }

  json status = json::parse(R"({
    "version": "1.2.3", "node": {"id": "a", "incarnation": "b", "starts": 1, "pid": 7},
    "rails": [],
    "peers": [{"addresses": ["10.0.0.2", "fd00::2"], "state": "up", "bytes_sent": 20, "resets": 2,
               "round_trips": {"count": 3, "buckets": [1, 2]}},
              {"addresses": ["10.0.0.3"], "state": "up", "bytes_sent": 30, "resets": 3}],
    "links": [{"id": 1, "bytes_sent": 20}], "links_down": [{"id": 2, "bytes_sent": 30}],
    "classes": [{"name": "bulk", "tos": 8, "bytes_sent": 40}], "partitions": [],
    "counters": {"rdma_sends": 5, "rdma_refills": 6, "reloads": 7},
    "discards": {"unread_at_close": 8}})");
  counter_baselines cleared;
};

TEST_F(agent_attributes, are_found_in_any_spelling_and_keep_the_name_that_was_asked) {
  EXPECT_EQ(get({"Description", "Probe_Timeout", "limits/user-sockets", "settings/key-optional"}),
            R"(Description="rack 4" Probe_Timeout=200 limits/user-sockets=12288 )"
            "settings/key-optional=false");
  EXPECT_EQ(get({"peers/FD00:0::2/bytes-sent", "links/2/bytes_sent", "allow-peer"}),
            "peers/FD00:0::2/bytes-sent=20 links/2/bytes_sent=30 allow-peer=[]");
  EXPECT_EQ(get({"peers/*/resets", "counters/rdma_*", "rails/*/mode"}),
            "peers/10.0.0.2/resets=2 peers/10.0.0.3/resets=3 counters/rdma_sends=5 "
            "counters/rdma_refills=6");
}

TEST_F(agent_attributes, a_name_that_leads_nowhere_fails_the_batch_and_is_pointed_at) {
  for (const char* name : {"nonsense", "treads", "peers/10.0.0.9", "node/pid", "node/id/more",
                           "counters/x*", "rails/", "/", "limits/threads", "node/key-file"})
    EXPECT_EQ(get({"node", name}), "unknown_attribute 1") << name;
}

TEST_F(agent_attributes, a_reply_past_its_limit_is_refused_at_the_item_that_takes_it_there) {
  const auto named = look_up({method::get, {{"node/id"}, {"peers"}}}, {secrecy::details});
  const auto reply = read_out(attribute_tree(status, {}), std::get<0>(named), 100);
  EXPECT_EQ(told(std::get<refusal>(reply)), "too_large 1");
}

TEST_F(agent_attributes, a_caller_reads_only_what_it_may_and_clears_nothing) {
  EXPECT_EQ(ask(method::get, {"description", "counters"}, secrecy::identity), "denied 1");
  EXPECT_EQ(ask(method::get, {"user-sockets", "key-file"}, secrecy::details), "denied 1");
  EXPECT_EQ(ask(method::get, {"settings/*"}, secrecy::details), "denied 0");
  EXPECT_EQ(ask(method::get, {"*"}, secrecy::identity),
            R"(node={"description":"rack 4","version":"1.2.3","id":"a","incarnation":"b",)"
            R"("starts":1})");
  EXPECT_EQ(ask(method::clear, {"counters"}, secrecy::details), "denied");
}

TEST_F(agent_attributes, clearing_affects_only_what_is_selected_and_loses_no_count) {
  EXPECT_EQ(clear({"counters/rdma_*", "counters/rdma_sends", "peers/fd00::2/bytes_sent"}),
            "counters/rdma_sends=5 counters/rdma_refills=6 peers/fd00::2/bytes_sent=20");
  status["counters"]["rdma_sends"] = 9;
  EXPECT_EQ(get({"counters", "peers/*/bytes_sent", "peers/10.0.0.2/resets", "links/1/bytes_sent"}),
            R"(counters={"rdma_sends":4,"rdma_refills":0,"reloads":7} peers/10.0.0.2/bytes_sent=0 )"
            "peers/10.0.0.3/bytes_sent=30 peers/10.0.0.2/resets=2 links/1/bytes_sent=20");
  EXPECT_EQ(clear({"counters/rdma_sends"}), "counters/rdma_sends=4");
  status["counters"]["rdma_sends"] = 10;
  EXPECT_EQ(get({"counters/rdma_sends"}), "counters/rdma_sends=1");
}

TEST_F(agent_attributes, clearing_a_row_takes_its_histograms_and_leaves_its_state) {
  clear({"peers/10.0.0.2", "links"});
  status["peers"][0]["round_trips"] = json::parse(R"({"count": 4, "buckets": [1, 3]})");
  EXPECT_EQ(get({"peers/10.0.0.2/round_trips", "peers/10.0.0.2/state", "links/*/bytes_sent"}),
            R"(peers/10.0.0.2/round_trips={"count":1,"buckets":[0,1]} peers/10.0.0.2/state="up" )"
            "links/1/bytes_sent=0 links/2/bytes_sent=0");
}

TEST_F(agent_attributes, a_clear_with_a_wrong_item_clears_nothing) {
  for (const char* name : {"peers/10.0.0.2/state", "node", "peers/*/round_trips/count"})
    EXPECT_EQ(clear({"discards", name}), "read_only 1") << name;
  EXPECT_EQ(clear({"discards", "links/9"}), "unknown_attribute 1");
  EXPECT_EQ(get({"discards/*"}), "discards/unread_at_close=8");
}

TEST_F(agent_attributes, what_has_gone_or_begun_anew_loses_its_baseline) {
  clear({"*"});
  status["peers"][0]["bytes_sent"] = 4;
  const auto gone = status["peers"][1];
  status["peers"].erase(1);
  EXPECT_EQ(get({"peers/*/bytes_sent"}), "peers/10.0.0.2/bytes_sent=4");
  status["peers"].push_back(gone);
  EXPECT_EQ(get({"peers/*/resets"}), "peers/10.0.0.2/resets=0 peers/10.0.0.3/resets=3");
}

TEST_F(agent_attributes, a_class_that_gets_another_number_does_not_inherit_the_baseline) {
  clear({"classes/bulk"});
  status["classes"][0].update({{"tos", 9}, {"bytes_sent", 50}});
  EXPECT_EQ(get({"classes/*/bytes_sent"}), "classes/bulk/bytes_sent=50");
}

TEST(agent_queue, the_trusted_come_first_and_the_rest_take_turns_and_rest) {
  job_queue<char> queue;
  for (const char job : {'a', 'b', 'c'})
    queue.push({.user = 1}, job);
  queue.push({.user = 2}, 'x');
  queue.push({.is_trusted = true}, 'T');
  job_queue<char>::time_point now{1h};
  std::string order;
  for (int i = 0; i < 3; ++i) {
    order += queue.pop(now).value_or('-');
    queue.finish(now);
  }
  order += queue.pop(now).value_or('-');
  queue.finish(now += 10ms);
  EXPECT_EQ(order, "Taxb");
  EXPECT_EQ(queue.next_turn(), now + 90ms);
  EXPECT_FALSE(queue.pop(now + 89ms));
  queue.push({.is_trusted = true}, 'U');
  EXPECT_EQ(queue.pop(now), 'U');
  EXPECT_EQ(queue.pop(now + 90ms), 'c');
}

TEST(agent_queue, strangers_cannot_take_the_room_of_those_with_the_key) {
  job_queue<int> queue;
  const auto fill = [&queue](bool has_key, int host) {
    const origin from{has_key, *ip_address::parse("10.0.0." + std::to_string(host))};
    std::size_t taken = 0;
    for (; taken < 1000 && queue.has_room(from); ++taken)
      queue.push(from, 0);
    return taken;
  };
  for (int host = 1; host <= 8; ++host)
    EXPECT_EQ(fill(false, host), 8U);
  EXPECT_EQ(fill(false, 9), 0U);
  EXPECT_EQ(fill(true, 1), 64U);
  queue.pop({});
  EXPECT_EQ(fill(true, 2), 1U);
}

} // namespace
} // namespace rdsd::management
