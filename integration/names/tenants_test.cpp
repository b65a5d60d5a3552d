// Names among partitions, classes and users.
#include "integration/config/configured.hpp"
#include "integration/names/support.hpp"
#include "integration/users/users.hpp"

namespace rdsd::harness {
namespace {

struct names_in_partitions : testing::Test {
  static constexpr std::string_view both = "partition = red:7 *, blue:9 *";

  configured_node near{both};
  configured_node far{both};
};

TEST_F(names_in_partitions, are_found_only_from_their_own) {
  const auto red = service_on(far, "orders", {}, "red");
  const auto blue = service_on(far, "orders", {}, "blue=limited");
  for (const auto* home : {&near, &far}) {
    EXPECT_EQ(look_up(socket_on(*home), far, "orders").status, service_status::unknown);
    const auto from_red = look_up(socket_on(*home, "red=limited"), far, "orders");
    EXPECT_EQ(from_red.address, red.local_endpoint());
    EXPECT_EQ(from_red.partition, 7U);
    const auto from_blue = look_up(socket_on(*home, "blue"), far, "orders");
    EXPECT_EQ(from_blue.address, blue.local_endpoint());
    EXPECT_TRUE(from_blue.limited);
    const auto refused = look_up(socket_on(*home, "blue=limited"), far, "orders");
    EXPECT_EQ(refused.status, service_status::refused);
    EXPECT_THAT(problem_of(refused), FailsWith(ECONNREFUSED, "both limited"));
    EXPECT_EQ(refused.address.port(), 0);
  }
  EXPECT_GE(far.counter("name_lookups_refused"), 2U);
  EXPECT_THAT(run_on(far, {"rdsctl", "events", "--json"}).output,
              testing::AllOf(HasSubstr("partition_violation"), HasSubstr("looked up")));
  far.restart();
  const auto shown =
      run_on(near, {"rdsctl", "resolve", "--partition", "red", "orders@" + host_of(far)});
  EXPECT_THAT(shown.output, HasSubstr(red.local_endpoint().to_string()));
}

TEST_F(names_in_partitions, follow_the_grants) {
  auto red = service_on(far, "orders", {}, "red");
  const auto asker = socket_on(near, "red");
  far.reload("partition = blue:9 *");
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::unknown);
  EXPECT_THAT(far.column("services", "state"), testing::ElementsAre("withdrawn"));
  EXPECT_THAT(thrown_by([&] { red.register_name("more"); }), FailsWith(EACCES, "no partition"));
  EXPECT_THAT(thrown_by([&] { look_up(red, near, "a"); }), FailsWith(EACCES, "no partition"));
  far.restart();
  far.reload(both);
  EXPECT_EQ(look_up(asker, far, "orders").address, red.local_endpoint());
}

TEST(names_in_classes, give_the_class_that_their_socket_is_in_now) {
  const configured_node home{"class = backup tos=8"};
  const auto receiver =
      start_named_receiver(home, {"--name", "dumps", "--class", "backup", "--count", "1"});
  const auto asker = socket_on(home);
  const auto found = look_up(asker, home, "dumps");
  EXPECT_EQ(found.traffic_class, 8U);
  EXPECT_EQ(found.class_name, "backup");
  const auto target = "dumps@" + host_of(home);
  EXPECT_EQ(run_on(home, {"rds-send", "--class", "none", target, "a"}).status, 1);
  home.reload("");
  EXPECT_EQ(look_up(asker, home, "dumps").class_name, "default");
  EXPECT_EQ(run_on(home, {"rds-send", "--class", "default", target, "a"}).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
}

using names_of_users = as_root;

TEST_F(names_of_users, are_taken_from_a_limited_member_by_a_full_one) {
  const shared_node home;
  const auto squatter =
      as(alice, [&] { return service_on(home, "orders", {}, "default=limited"); });
  auto server = as(bob, [&] { return socket_on(home); });
  EXPECT_THAT(thrown_by([&] { server.register_name("orders"); }), FailsWith(EADDRINUSE, ""));
  server.register_name("orders", {.take_over = true});
  EXPECT_EQ(look_up(squatter, home, "orders").address, server.local_endpoint());
}

TEST_F(names_of_users, are_neither_taken_nor_listed_by_another) {
  const shared_node home;
  auto alices = as(alice, [&] { return service_on(home, "orders"); });
  auto bobs = as(bob, [&] { return service_on(home, "trades"); });
  EXPECT_THAT(thrown_by([&] { bobs.register_name("orders", {.take_over = true}); }),
              FailsWith(EADDRINUSE, "another user"));
  bobs.unregister_name("orders");
  EXPECT_EQ(as(bob, [&] { return look_up(bobs, home, "orders"); }).address,
            alices.local_endpoint());
  EXPECT_THAT(as(bob, [&] { return home.column("services", "name"); }),
              testing::ElementsAre("trades"));
  EXPECT_THAT(home.column("services", "name"), testing::ElementsAre("orders", "trades"));
}

} // namespace
} // namespace rdsd::harness
