#include "actors/names/name_registry.hpp"
#include "tests/names/support.hpp"
#include "transport/journal/shares.hpp"

namespace rdsd::name_test {
namespace {

class name_registry_rules : public testing::Test {
protected:
  name_holder holder(std::string_view where, user_id user = 1, membership member = {}) {
    const socket_id id{members.size() + 1};
    members[id] = member;
    return {id, user, place(where), member.partition()};
  }

  name_answer ask(const std::string& name, std::string_view at = "10.0.0.1",
                  membership asker = {}) const {
    return names.look_up(name, host(at), asker, [this](socket_id id) { return members.at(id); });
  }

  void fill(const name_holder& socket) {
    for (std::size_t i = 0; i < name_registry::max_per_socket; ++i)
      ASSERT_TRUE(names.add(socket, {"n" + std::to_string(names.entries().size())}));
  }

  name_registry names;
  std::map<socket_id, membership> members;
};

TEST_F(name_registry_rules, a_socket_replaces_its_own_terms_and_takes_its_names_along) {
  const auto socket = holder("10.0.0.1:4000");
  ASSERT_TRUE(names.add(socket, {.name = "orders", .is_ready = false, .metadata = "loading"}));
  EXPECT_EQ(ask("orders").status, name_status::not_ready);
  EXPECT_EQ(ask("orders").metadata, "loading");
  ASSERT_TRUE(names.add(socket, {"orders"}));
  ASSERT_TRUE(names.add(socket, {"trades"}));
  EXPECT_EQ(
      ask("orders"),
      (name_answer{.status = name_status::found, .where = socket.bound, .socket = socket.socket}));
  names.forget(socket.socket);
  EXPECT_EQ(ask("trades").status, name_status::unknown);
  EXPECT_THAT(names.entries(), testing::IsEmpty());
}

TEST_F(name_registry_rules, only_the_same_user_takes_a_name_over_and_only_on_request) {
  const auto first = holder("10.0.0.1:4000");
  const auto second = holder("10.0.0.1:4001");
  const name_registration takeover{.name = "orders", .takes_over = true};
  ASSERT_TRUE(names.add(first, {"orders"}));
  EXPECT_EQ(code_of(names.add(second, {"orders"})), EADDRINUSE);
  const auto foreign = names.add(holder("10.0.0.1:4002", 2), takeover);
  EXPECT_EQ(foreign.error().text, "the name is in use by another user");
  EXPECT_EQ(*names.add(second, takeover), first.socket);
  EXPECT_FALSE(names.remove(first.socket, "orders"));
  names.forget(first.socket);
  EXPECT_EQ(ask("orders").where, second.bound);
}

TEST_F(name_registry_rules, each_family_has_its_socket_and_both_are_one_users) {
  ASSERT_TRUE(names.add(holder("0.0.0.0:4000"), {"orders"}));
  EXPECT_EQ(ask("orders", "2001:db8::1").status, name_status::unknown);
  EXPECT_EQ(code_of(names.add(holder("[::]:4001", 2), {"orders"})), EADDRINUSE);
  ASSERT_TRUE(names.add(holder("[::]:4002"), {"orders"}));
  EXPECT_EQ(ask("orders", "2001:db8::1").where, place("[2001:db8::1]:4002"));
  EXPECT_EQ(ask("orders", "10.0.1.1").where, place("10.0.1.1:4000"));
}

TEST_F(name_registry_rules, a_loopback_socket_is_only_for_those_who_ask_on_the_loopback) {
  ASSERT_TRUE(names.add(holder("127.0.0.1:4000"), {"private"}));
  ASSERT_TRUE(names.add(holder("10.0.0.1:4000"), {"public"}));
  EXPECT_EQ(ask("private").status, name_status::unknown);
  EXPECT_EQ(ask("private", "127.0.0.5").where, place("127.0.0.1:4000"));
  EXPECT_EQ(ask("public", "10.0.1.1").where, place("10.0.0.1:4000"));
}

TEST_F(name_registry_rules, a_redirect_without_a_host_stays_at_the_address_that_was_asked) {
  ASSERT_TRUE(
      names.add(holder("10.0.0.1:4000"), {.name = "old", .redirect = name_redirect{{}, "new"}}));
  EXPECT_EQ(ask("old", "10.0.1.1").status, name_status::redirected);
  EXPECT_EQ(ask("old", "10.0.1.1").redirect, (name_redirect{host("10.0.1.1"), "new"}));
}

TEST_F(name_registry_rules, partitions_have_their_own_names_and_limited_members_miss_each_other) {
  const auto full = holder("10.0.0.1:4000", 1, {7, false});
  const auto limited = holder("10.0.0.1:4001", 2, {8, true});
  ASSERT_TRUE(names.add(full, {"orders"}));
  ASSERT_TRUE(names.add(limited, {"orders"}));
  EXPECT_EQ(ask("orders").status, name_status::unknown);
  EXPECT_EQ(ask("orders", "10.0.0.1", {7, true}).where, full.bound);
  EXPECT_EQ(ask("orders", "10.0.0.1", {8, false}).member, membership(8, true));
  EXPECT_EQ(ask("orders", "10.0.0.1", {8, true}),
            (name_answer{name_status::refused, name_refusal::both_limited}));
  EXPECT_EQ(ask("orders", "10.0.0.1", no_membership).refusal, name_refusal::no_partition);
  members[full.socket] = no_membership;
  EXPECT_EQ(ask("orders", "10.0.0.1", {7, false}).status, name_status::unknown);
}

TEST_F(name_registry_rules, a_socket_a_user_and_the_node_have_limits) {
  constexpr auto sockets_per_user = name_registry::max_per_user / name_registry::max_per_socket;
  const auto first = holder("10.0.0.1:4000");
  fill(first);
  EXPECT_THAT(names.add(first, {"more"}).error().text, testing::HasSubstr("the socket is at"));
  EXPECT_TRUE(names.add(first, {.name = "n0", .metadata = "changed"}));
  for (std::size_t i = 1; i < sockets_per_user; ++i)
    fill(holder("10.0.0.1:4000"));
  const auto late = holder("10.0.0.1:4001");
  EXPECT_THAT(names.add(late, {"more"}).error().text, testing::HasSubstr("user 1 is at"));
  for (user_id user = 2; names.entries().size() < name_registry::max_per_node; ++user)
    for (std::size_t i = 0; i < sockets_per_user; ++i)
      fill(holder("10.0.0.1:4000", user));
  EXPECT_EQ(code_of(names.add(holder("10.0.0.1:4002", 1000), {"more"})), ENOSPC);
  EXPECT_TRUE(names.add(late, {.name = "n0", .takes_over = true}));
  names.forget(first.socket);
  EXPECT_TRUE(names.add(late, {"more"}));
}

TEST(journalled_names, pass_to_the_next_daemon_until_their_socket_is_released) {
  using namespace journal;
  const socket_id kept{1};
  const socket_id closed{2};
  image first_log;
  for (const auto& each : std::initializer_list<record>{
           socket_opened{kept}, socket_opened{closed}, name_registered{kept, {'a'}},
           name_registered{kept, {'b'}}, name_registered{closed, {'c'}}, name_dropped{kept, {'a'}},
           socket_released{closed}, name_registered{socket_id{3}, {'d'}}})
    first_log.apply(each);
  placement places{3};
  auto shares = share_out(first_log, 3, places);
  std::vector<image> replayed(shares.size());
  for (std::size_t i = 0; i < shares.size(); ++i)
    shares[i].restate([&](const record& each) { replayed[i].apply(each); });
  auto whole = merge(std::move(replayed));
  ASSERT_EQ(whole.names.size(), 1U);
  EXPECT_EQ(whole.names.begin()->second.name.front(), 'b');
  whole.apply(socket_gone{kept});
  EXPECT_TRUE(whole.names.empty());
}

} // namespace
} // namespace rdsd::name_test
