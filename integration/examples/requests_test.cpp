// The examples that ask, answer or pass on. The installation's tests run hello.c and embedded.c.
#include "integration/examples/support.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

class example : public testing::Test {
protected:
  running_example start_echo() const {
    return start_server(far, {"rds-echo", to_string(far.address()), std::to_string(example_port)});
  }
  static running_example start_epoll_server(const node& home) {
    return start_server(home, {"rds-epoll-server", example_target(home)});
  }
  running_example start_asio_client(const words& servers, const std::string& input,
                                    int timeout_ms = patience_ms()) const {
    words command{"rds-asio-client", std::to_string(timeout_ms)};
    command.insert(command.end(), servers.begin(), servers.end());
    return start_on(near, command, {.input = input});
  }
  running_example start_python(const std::string& input, int timeout_ms = patience_ms()) const {
    child_options options{.environment = preload_environment(), .input = input};
    options.environment["ASAN_OPTIONS"] = "detect_leaks=0";
    const std::string script = EXAMPLES_FOLDER "/ask.py";
    return start_on(near,
                    {"rdsctl", "run", "--", "/usr/bin/python3", script, to_string(near.address()),
                     to_string(far.address()), std::to_string(example_port), "--timeout",
                     std::to_string(timeout_ms / 1000.0)},
                    options);
  }

  std::string ask(const client& asker, std::string_view request) const {
    asker.send(server, request);
    return asker.receive().payload;
  }
  /// Its port is congested by one large reply.
  static client small_client(const node& home, std::uint16_t port = 0) {
    client made{home, port};
    made.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
    return made;
  }
  static void await_congestion(const node& sender, const client& full) {
    sender.await_column("connections", "congested_ports",
                        {'[' + std::to_string(full.name().port) + ']'});
  }
  /// Congests `full`, whose first datagram is then that large one. Returns once `near` knows.
  void congest(const client& full) const {
    const client filler{near};
    filler.send(full.name(), std::string(5000, 'x'));
    await_congestion(near, full);
  }

  node near;
  node far;
  const endpoint server = far.at(example_port);
};

TEST_F(example, echo_returns_every_size_and_outlives_its_daemon) {
  const auto echo = start_echo();
  const client asker{near};
  asker.set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_DATAGRAM);
  for (const int size : {0, 1, 70'000, RDSD_MAX_DATAGRAM}) {
    const auto payload = random_bytes(1, static_cast<std::size_t>(size));
    EXPECT_TRUE(ask(asker, payload) == payload) << size << " bytes";
  }
  ASSERT_EQ(asker.flush(), 0);
  wait_for("the echoes' acks",
           [&] { return far.total("sockets", "unacknowledged_datagrams") == 0; });
  far.restart();
  EXPECT_EQ(ask(asker, "again"), "again");

  far.lose_state();
  EXPECT_EQ(echo->wait(), 1);
}

TEST_F(example, echo_does_not_wait_for_a_client_that_does_not_read) {
  const auto echo = start_echo();
  const auto deaf = small_client(near);
  wait_for("an echo to be dropped", [&] {
    deaf.send(server, std::string(5000, 'x'));
    return echo->errors().starts_with("dropped an echo: ");
  });
  EXPECT_EQ(ask(client{near}, "next"), "next");
}

TEST_F(example, epoll_server_keeps_a_slow_clients_replies_and_serves_others_meanwhile) {
  const auto service = start_epoll_server(far);
  const auto slow = small_client(near);
  const auto request = [](int number, char letter) {
    return std::to_string(number) + std::string(3000, letter);
  };
  for (int i = 0; i < 5; ++i)
    slow.send(server, request(i, 'x'));
  await_congestion(far, slow);
  for (int i = 5; i < 200; ++i)
    slow.send(server, request(i, 'x'));
  ASSERT_EQ(slow.flush(), 0);

  std::deque<client> others;
  for (int i = 0; i < 20; ++i)
    others.emplace_back(i % 2 == 0 ? near : far).send(server, "to " + std::to_string(i));
  for (std::size_t i = 0; i < others.size(); ++i)
    EXPECT_EQ(others[i].receive().payload, "TO " + std::to_string(i));
  EXPECT_EQ(ask(others[0], std::string(4097, 'x')), "too long");

  for (int i = 0; i < 200; ++i)
    ASSERT_TRUE(slow.receive().payload == request(i, 'X')) << "reply " << i;
  EXPECT_EQ(service->end_with(SIGTERM), 0);
  EXPECT_EQ(service->errors(), "");
}

TEST_F(example, epoll_server_keeps_only_so_much_for_a_client_that_never_reads) {
  const auto service = start_epoll_server(far);
  const auto deaf = small_client(near);
  wait_for("a reply to be dropped", [&] {
    for (int i = 0; i < 1000; ++i)
      deaf.send(server, "request");
    return !service->errors().empty();
  });
  await_complaint(*service, to_string(deaf.name()) + " does not read");
  EXPECT_EQ(ask(client{near}, "next"), "NEXT");
}

TEST_F(example, asio_client_gets_every_reply_of_the_living_and_names_the_others) {
  const node third;
  const auto one = start_epoll_server(far);
  const auto other = start_epoll_server(third);
  client closing{far, 4002};
  const auto unbound = to_string(far.at(4001));
  const auto closed = to_string(closing.name());
  const auto asker =
      start_asio_client({example_target(far), unbound, closed, example_target(third)}, "a\n\nc\n");
  wait_for("the others' replies", [&] { return std::ranges::count(asker->output(), '\n') == 6; });
  ASSERT_TRUE(polls(closing.fd(), POLLIN));
  closing.close();

  EXPECT_EQ(asker->wait(), 1);
  const auto in_order_from = [](const std::string& at) {
    return testing::ContainsRegex(at + " A\n.*" + at + " \n.*" + at + " C\n");
  };
  EXPECT_THAT(asker->output(), in_order_from(example_target(far)));
  EXPECT_THAT(asker->output(), in_order_from(example_target(third)));
  EXPECT_THAT(asker->errors(), HasSubstr(unbound + " failed: no socket"));
  EXPECT_THAT(asker->errors(), HasSubstr(closed + " failed: closed with the request unread"));
}

TEST_F(example, asio_client_gives_up_a_silent_server_and_leaves_nothing_lingering) {
  far.stop();
  const auto asker = start_asio_client({example_target(far)}, "a\n", 50);
  EXPECT_EQ(asker->wait(), 1);
  EXPECT_EQ(asker->errors(), example_target(far) + " failed: no reply in time\n");
  near.await_counter("datagrams_refused", 1);
}

TEST_F(example, asio_client_waits_for_room_at_a_congested_server) {
  const auto busy = small_client(far, example_port);
  const auto asker = start_asio_client({example_target(far)}, "first\nsecond\n");
  const auto from = busy.receive().from;
  const auto updates = near.counter("congestion_updates");
  congest(busy);
  near.await_counter("congestion_updates", updates + 1);
  busy.send(from, "one");
  wait_for("it to wait", [&] { return !asker->output().empty() && is_asleep(asker->pid()); });

  busy.receive();
  EXPECT_EQ(busy.receive().payload, "second");
  busy.send(from, "two");
  EXPECT_EQ(asker->wait(), 0);
  EXPECT_EQ(asker->output(), example_target(far) + " one\n" + example_target(far) + " two\n");
}

TEST_F(example, python_asks_through_the_shim_and_times_out_without_a_server) {
  const auto lonely = start_python("anybody\n", 50);
  EXPECT_EQ(lonely->wait(), 1);
  EXPECT_THAT(lonely->errors(), HasSubstr("timed out"));
  near.await_column("sockets", "id", {});

  const auto service = start_epoll_server(far);
  const auto asker = start_python("one\n\nthree");
  EXPECT_EQ(asker->wait(), 0);
  EXPECT_EQ(asker->output(), "ONE\n\nTHREE\n");
}

TEST_F(example, python_waits_for_room_at_a_congested_server_and_ignores_strangers) {
  const auto busy = small_client(far, example_port);
  const auto asker = start_python("first\nsecond\n");
  const auto from = busy.receive().from;
  const auto updates = near.counter("congestion_updates");
  congest(busy);
  near.await_counter("congestion_updates", updates + 1);
  const client stranger{far};
  stranger.send(from, "not a reply");
  ASSERT_EQ(stranger.flush(), 0);
  busy.send(from, "one");
  near.await_counter("sends_port_congested", 1);

  busy.receive();
  EXPECT_EQ(busy.receive().payload, "second");
  busy.send(from, "two");
  EXPECT_EQ(asker->wait(), 0);
  EXPECT_EQ(asker->output(), "one\ntwo\n");
}

TEST_F(example, relay_labels_each_datagram_and_waits_for_a_slow_receiver) {
  const client sender{near};
  const auto receiver = small_client(near);
  const auto relay =
      start_server(far, {"rds-relay", example_target(far), to_string(receiver.name()), "50"});
  for (std::uint64_t i = 0; i < 50; ++i)
    sender.send(server, random_bytes(i, 5000));
  near.await_counter("ports_congested", 1);
  for (std::uint64_t i = 0; i < 50; ++i)
    ASSERT_TRUE(receiver.receive().payload ==
                to_string(sender.name()) + ' ' + random_bytes(i, 5000));
  EXPECT_EQ(relay->wait(), 0);
}

} // namespace
} // namespace rdsd::harness
