// Registering names and looking them up, through the library.
#include "api/base/service_name.hpp"
#include "api/control/asking.hpp"
#include "integration/dialect/scripted_kernel.hpp"
#include "integration/embedded/embedded.hpp"
#include "integration/names/support.hpp"

#include <future>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

struct service_names : testing::Test {
  node near{{.flags = {"--threads", "2"}}};
  node far{{.flags = {"--threads", "2"}}};
  rds::socket asker = socket_on(near);
};

TEST_F(service_names, lead_to_their_socket_from_its_own_node_and_from_another) {
  const auto metadata = "v=2\0\xff"s;
  auto orders = service_on(far, "Orders", {.metadata = metadata});
  auto neighbour = socket_on(far);
  for (auto* each : {&asker, &neighbour}) {
    const auto found = look_up(*each, far, "ORDERS");
    ASSERT_EQ(found.value(), orders.local_endpoint());
    EXPECT_EQ(found.name, "orders");
    EXPECT_EQ(found.socket_id, orders.id());
    EXPECT_EQ(found.metadata, metadata);
    each->send_to("buy"s, found.address);
    EXPECT_EQ(orders.receive().from, each->local_endpoint());
  }
  const daemon_choice choice{near.socket_path()};
  EXPECT_EQ(rds::resolve(host_of(far), "orders", {.limit = rds::forever}).address,
            orders.local_endpoint());
}

TEST_F(service_names, tell_unknown_from_not_ready_and_from_found) {
  EXPECT_THAT(problem_of(look_up(asker, far, "orders")), FailsWith(ENOENT, "unknown at"));
  auto orders = service_on(far, "orders", {.metadata = "loading", .ready = false});
  const auto early = look_up(asker, far, "orders");
  EXPECT_EQ(early.status, service_status::not_ready);
  EXPECT_EQ(early.metadata, "loading");
  EXPECT_THAT(problem_of(early), FailsWith(EAGAIN, "not ready"));
  orders.register_name("orders");
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::found);
  for (int times = 0; times < 2; ++times)
    orders.unregister_name("orders");
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::unknown);
  EXPECT_GE(far.counter("name_lookups_unknown"), 2U);
}

TEST_F(service_names, and_metadata_pass_at_their_limits_and_are_never_cut) {
  const std::string name(RDSD_MAX_NAME, 'n');
  const std::string metadata(RDSD_MAX_METADATA, 'm');
  auto longest = service_on(far, name, {.metadata = metadata});
  EXPECT_THAT(thrown_by([&] { longest.register_name(name + 'n'); }),
              FailsWith(ENAMETOOLONG, "the most is 63"));
  EXPECT_THAT(thrown_by([&] { longest.register_name(name, {.metadata = 'x' + metadata}); }),
              FailsWith(EMSGSIZE, "the most is 64"));
  EXPECT_THAT(thrown_by([&] { look_up(asker, far, name + 'n'); }), FailsWith(ENAMETOOLONG, ""));
  EXPECT_THAT(thrown_by([&] { longest.register_name("a\0b"s); }), FailsWith(EINVAL, "NUL"));
  EXPECT_EQ(look_up(asker, far, name).metadata, metadata);
}

TEST_F(service_names, refuse_wrong_calls_with_the_cause) {
  const auto unbound = client::unbound(far);
  EXPECT_EQ(error_of(rds_register_name(unbound.fd(), "orders", nullptr)), ENOTCONN);
  EXPECT_EQ(error_of(rds_register_name(asker.fd(), nullptr, nullptr)), EFAULT);
  rds_name_options options{.flags = 0x100};
  EXPECT_EQ(error_of(rds_register_name(asker.fd(), "orders", &options)), EINVAL);
  rds_service found{.status = RDSD_SERVICE_FOUND};
  EXPECT_EQ(error_of(rds_resolve(asker.fd(), "0.0.0.0", "orders", 0, 0, &found)), EINVAL);
  EXPECT_EQ(found.status, RDSD_SERVICE_FAILED);
  EXPECT_EQ(error_of(rds_resolve(asker.fd(), "::1", "orders", 0, 0, &found)), EAFNOSUPPORT);
  EXPECT_THAT(thrown_by([&] { std::ignore = asker.resolve(host_of(far), "a", {.sidr = true}); }),
              FailsWith(ENODEV, "--transport tcp"));
  for (int i = 0; i < 64; ++i)
    asker.register_name(std::to_string(i));
  EXPECT_THAT(thrown_by([&] { asker.register_name("more"); }), FailsWith(EDQUOT, "64 names"));
}

TEST_F(service_names, go_at_once_with_a_socket_that_lingers) {
  const auto neighbour = socket_on(far);
  auto successor = socket_on(far);
  for (int round = 0; round < 20; ++round) {
    auto orders = service_on(far, "orders");
    orders.send_to("lingers"s, rds::endpoint::parse(to_string(fresh_loopback_address()) + ":9"));
    orders.close();
    if (round % 2 == 0) {
      ASSERT_EQ(look_up(neighbour, far, "orders").status, service_status::unknown);
    }
    successor.register_name("orders");
    successor.unregister_name("orders");
  }
  wait_for("20 sockets to linger",
           [&] { return std::ranges::count(far.column("sockets", "state"), "lingering") == 20; });
  EXPECT_TRUE(far.status().at("services").empty());
}

TEST_F(service_names, go_with_a_process_that_is_killed) {
  const auto receiver = start_named_receiver(far, {"--name", "orders"});
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::found);
  receiver->end_with(SIGKILL);
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::unknown);
}

TEST_F(service_names, survive_restarts_unless_their_socket_has_closed_meanwhile) {
  auto kept = service_on(far, "orders", {.metadata = "first"});
  kept.register_name("orders", {.metadata = "second", .ready = false});
  kept.register_name("old", {.redirect_name = "taken"});
  kept.register_name("dropped");
  kept.unregister_name("dropped");
  kept.register_name("taken");
  const auto taker = service_on(far, "taken", {.take_over = true});
  auto closed = service_on(far, "closed");
  for (const auto* threads : {"3", "1"}) {
    far.kill();
    closed.close();
    far.options().flags = {"--threads", threads};
    far.start();
    const auto orders = look_up(asker, far, "orders");
    EXPECT_EQ(orders.status, service_status::not_ready);
    EXPECT_EQ(orders.metadata, "second");
    EXPECT_EQ(look_up(asker, far, "old").address, taker.local_endpoint());
    EXPECT_EQ(look_up(asker, far, "dropped").status, service_status::unknown);
    EXPECT_EQ(look_up(asker, far, "closed").status, service_status::unknown);
  }
}

TEST_F(service_names, in_use_are_taken_only_on_request) {
  auto first = service_on(far, "orders");
  auto second = socket_on(far);
  EXPECT_THAT(thrown_by([&] { second.register_name("orders"); }),
              FailsWith(EADDRINUSE, first.local_endpoint().to_string()));
  second.register_name("orders", {.take_over = true});
  first.unregister_name("orders");
  first.close();
  EXPECT_EQ(look_up(asker, far, "orders").address, second.local_endpoint());
}

TEST_F(service_names, redirect_up_to_a_limit) {
  auto moved = service_on(far, "orders", {.redirect_host = any_port_of(near)});
  auto orders = service_on(near, "orders");
  const auto found = look_up(asker, far, "orders");
  EXPECT_EQ(found.address, orders.local_endpoint());
  EXPECT_EQ(found.redirects, 1U);
  const auto told =
      asker.resolve(host_of(far), "orders", {.limit = patience(), .follow_redirects = false});
  EXPECT_EQ(told.status, service_status::redirected);
  EXPECT_EQ(told.address, any_port_of(near));
  EXPECT_THAT(problem_of(told), FailsWith(EREMOTE, host_of(near)));
  orders.register_name("orders", {.redirect_host = any_port_of(far)});
  EXPECT_THAT(problem_of(look_up(asker, far, "orders")), FailsWith(ELOOP, "after 8 hops"));
}

TEST_F(service_names, of_a_wildcard_socket_give_the_address_that_was_asked) {
  node rails{{.addresses = {fresh_loopback_address(), fresh_loopback_address()}}};
  auto orders = socket_on(rails, "", rds::endpoint{});
  orders.register_name("orders");
  for (const auto& address : rails.options().addresses) {
    const auto each = to_string(address);
    const auto found = asker.resolve(each, "orders", {.limit = patience()});
    EXPECT_EQ(found.address.address(), each);
    asker.send_to(each, found.value());
    EXPECT_EQ(orders.receive().payload, each);
  }
}

TEST_F(service_names, are_looked_up_without_touching_the_askers_socket) {
  auto orders = service_on(far, "orders");
  orders.send_to("waiting"s, asker.local_endpoint());
  orders.flush();
  asker.enable_events();
  EXPECT_EQ(look_up(asker, far, "orders").status, service_status::found);
  EXPECT_EQ(asker.receive().payload, "waiting");
  EXPECT_FALSE(asker.try_peek());
  EXPECT_FALSE(asker.try_next_event());
  EXPECT_EQ(asker.backlog().acknowledged, 0U);
  near.await_column("sockets", "state", {"open"});
}

TEST_F(service_names, time_out_once_and_a_late_answer_is_not_taken_for_the_next) {
  const auto orders = service_on(far, "orders");
  const auto trades = service_on(far, "trades");
  ASSERT_TRUE(look_up(asker, far, "orders"));
  far.process().pause();
  const auto silent = asker.resolve(host_of(far), "orders", {.limit = 50ms});
  EXPECT_EQ(silent.status, service_status::timed_out);
  EXPECT_THAT(problem_of(silent), FailsWith(ETIMEDOUT, "no answer from " + host_of(far)));
  const auto sent = near.counter("datagrams_sent");
  auto next = std::async(std::launch::async, [&] { return look_up(asker, far, "trades"); });
  near.await_counter("datagrams_sent", sent + 1);
  far.process().resume();
  EXPECT_EQ(next.get().address, trades.local_endpoint());
}

TEST_F(service_names, time_out_while_the_askers_own_daemon_is_frozen_or_away) {
  near.process().pause();
  EXPECT_THAT(problem_of(asker.resolve(host_of(far), "a", {.limit = 1ms})),
              FailsWith(ETIMEDOUT, "does not answer"));
  near.kill();
  EXPECT_THAT(problem_of(asker.resolve(host_of(far), "a", {.limit = 1ms})),
              FailsWith(ETIMEDOUT, "away"));
}

TEST_F(service_names, can_be_waited_for_through_a_restart_of_either_daemon) {
  auto orders = socket_on(far);
  auto found = std::async(std::launch::async, [&] {
    return asker.resolve(host_of(far), "orders", {.limit = patience(), .wait = true});
  });
  far.await_counter("name_lookups_unknown", 2);
  orders.register_name("orders", {.ready = false});
  near.restart();
  far.restart();
  far.await_counter("name_lookups", 1);
  orders.register_name("orders");
  EXPECT_EQ(found.get().value(), orders.local_endpoint());
}

TEST_F(service_names, are_answered_alike_however_often_and_only_in_their_own_version) {
  const auto orders = service_on(far, "orders");
  const auto put = [&](std::uint8_t version, byte_view query) {
    return value_of(control::ask(asker.fd(), far.address(), service_kind::names, version, query,
                                 std::chrono::steady_clock::now() + patience()));
  };
  const auto query = encode_query({"orders"});
  const auto first = put(names_version, query).body;
  EXPECT_EQ(value_of(parse_name_answer(first, far.address())).status, name_status::found);
  EXPECT_EQ(put(names_version, query).body, first);
  const auto other = put(names_version + 1, query).header;
  EXPECT_EQ(other.status, answer_status::wrong_version);
  EXPECT_EQ(other.version, names_version);
  const auto cut_off = put(names_version, std::span{query}.first(10)).body;
  EXPECT_EQ(value_of(parse_name_answer(cut_off, far.address())).refusal, name_refusal::malformed);
}

TEST_F(service_names, work_in_an_embedded_node_that_has_no_thread) {
  const auto orders = service_on(far, "orders");
  const embedded inside{RDSD_NODE_DRIVEN};
  auto own = rds::socket::adopt(rds_node_socket(inside.get(), SOCK_CLOEXEC));
  own.bind(rds::endpoint::parse(to_string(inside.at(0))));
  own.register_name("own");
  const rds::resolve_options patient{.limit = patience()};
  EXPECT_EQ(own.resolve(own.local_endpoint().address(), "own", patient).address,
            own.local_endpoint());
  EXPECT_EQ(rds::resolve(host_of(far), "orders", patient).address, orders.local_endpoint());
}

using names_at_a_kernel = lower_kernel;

TEST_F(names_at_a_kernel, time_out_and_say_why) {
  const auto wire = link_up();
  const auto asker = socket_on(home);
  auto found = std::async(std::launch::async, [&] {
    return asker.resolve(to_string(ends.first), "orders", {.limit = 2s});
  });
  kernel.read_until(wire, [](const kernel_message& each) { return each.to == service_port; });
  kernel.pong(wire, kernel.read_until(wire, &kernel_message::is_ping));
  EXPECT_THAT(problem_of(found.get()), FailsWith(ETIMEDOUT, "kernel"));
}

} // namespace
} // namespace rdsd::harness
