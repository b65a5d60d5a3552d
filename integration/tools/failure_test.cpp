// What rds-send and rds-recv say, and how they end, when things go wrong.
#include "integration/tools/support.hpp"

#include <fcntl.h>
#include <poll.h>

namespace rdsd::harness {
namespace {

using failures = two_nodes;

TEST_F(failures, an_unbound_port_is_reported_with_count_and_reason) {
  const auto sent = send({}, "1\n2\n3\n");
  EXPECT_EQ(sent.status, 1);
  EXPECT_EQ(sent.errors, "rds-send: 3 of 3 datagrams to " + target + " not acknowledged: " +
                             "3 refused (" + rds_reason_text(RDSD_REASON_NO_SOCKET) + ")\n");
}

TEST_F(failures, a_refusal_ends_a_sender_that_waits_for_input_and_names_the_datagram) {
  client receiver{b, 4000};
  const pipe_ends input;
  const auto sender = start_on(a, send_command(), {.input_fd = input.reader.get()});
  input.write("1\n2\n");
  await_acknowledged(2);
  receiver.close();
  // Binding makes sure that the node has seen the close.
  client{b, 4001}.close();
  input.write("3\n");
  EXPECT_EQ(sender->wait(), 1);
  EXPECT_THAT(sender->errors(), AllOf(IsOneLine(), HasSubstr("1 of 3 datagrams"),
                                      HasSubstr("from number 3"), HasSubstr("further input")));
}

TEST_F(failures, what_timed_out_towards_a_dead_node_never_arrives_later) {
  b.stop();
  const auto sent = send({"--timeout", "0.3", "stale", "stale"});
  EXPECT_EQ(sent.status, 1);
  EXPECT_THAT(sent.errors, AllOf(IsOneLine(), HasSubstr("timed out after 0.3 s"),
                                 HasSubstr("2 of 2 datagrams"), HasSubstr("2 refused")));
  b.start();
  const client receiver{b, 4000};
  EXPECT_EQ(send({"fresh"}).status, 0);
  EXPECT_EQ(receiver.receive().payload, "fresh");
}

TEST_F(failures, a_datagram_that_had_left_is_in_doubt) {
  const client receiver{b, 4000};
  const pipe_ends input;
  const auto sender = start_on(a, send_command(), {.input_fd = input.reader.get()});
  input.write("1\n");
  await_acknowledged(1);
  b.process().pause();
  input.write("2\n");
  wait_for("it to leave", [&] { return a.counter("datagrams_sent") == 2; });
  EXPECT_EQ(sender->end_with(SIGINT), 128 + SIGINT);
  EXPECT_THAT(sender->errors(), AllOf(IsOneLine(), HasSubstr("interrupted; 1 of 2 datagrams"),
                                      HasSubstr("1 in doubt")));
}

TEST_F(failures, a_full_receiver_is_named_as_the_cause) {
  const client receiver{b, 4000};
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  const client filler{a};
  filler.send(b.at(4000), noise(8192));
  wait_for("congestion", [&] { return filler.backlog(b.at(4000)).congested != 0; });
  const auto sent = send({"--timeout", "1", "x", "y"});
  EXPECT_EQ(sent.status, 1);
  EXPECT_THAT(sent.errors,
              AllOf(IsOneLine(), HasSubstr("the receiver is full"), HasSubstr("2 of 2 datagrams")));
}

TEST_F(failures, a_slow_receiver_loses_nothing) {
  std::string input;
  for (int line = 0; line < 24'000; ++line)
    input.append(std::to_string(line)).append(1000, '.').append("\n");
  const auto receiver = start_receiver({"--count", "24000"});
  receiver->pause();
  const auto sender = start_on(a, send_command({"--timeout", "0"}), {.input = input});
  wait_for("congestion", [&] { return b.counter("ports_congested") > 0; });
  receiver->resume();
  EXPECT_EQ(sender->wait(), 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_TRUE(same_bytes(receiver->output(), input));
}

TEST_F(failures, both_tools_ride_through_restarts_of_their_daemons) {
  const auto receiver = start_receiver({"--count", "5"});
  pipe_ends input;
  const auto sender = start_on(a, send_command(), {.input_fd = input.reader.get()});
  input.write("first\n");
  await_acknowledged(1);
  for (const int signal_number : {SIGTERM, SIGKILL}) {
    for (node* each : {&a, &b}) {
      each->stop(signal_number);
      input.write("meanwhile\n");
      wait_for("the line to be read", [&] { return !polls(input.reader.get(), POLLIN, {}); });
      each->start();
    }
  }
  input.writer.reset();
  EXPECT_EQ(sender->wait(), 0);
  EXPECT_EQ(sender->errors(), "");
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "first\nmeanwhile\nmeanwhile\nmeanwhile\nmeanwhile\n");
}

TEST_F(failures, a_daemon_that_stays_away_does_not_defeat_the_timeout) {
  const client receiver{b, 4000};
  const pipe_ends input;
  const auto sender =
      start_on(a, send_command({"--timeout", "2"}), {.input_fd = input.reader.get()});
  input.write("1\n");
  await_acknowledged(1);
  a.kill();
  input.write("2\n");
  EXPECT_EQ(sender->wait(), 1);
  EXPECT_THAT(sender->errors(), AllOf(IsOneLine(), HasSubstr("away"), HasSubstr("1 of 2")));
}

TEST_F(failures, both_tools_end_when_their_node_loses_its_state) {
  const auto receiver = start_receiver();
  const pipe_ends input;
  const auto sender = start_on(a, send_command(), {.input_fd = input.reader.get()});
  receiver->pause();
  input.write("kept\n");
  await_acknowledged(1);
  b.process().pause();
  input.write("lost\n");
  wait_for("it to leave", [&] { return a.counter("datagrams_sent") == 2; });
  a.lose_state();
  b.lose_state();
  receiver->resume();
  EXPECT_EQ(sender->wait(), 1);
  EXPECT_THAT(sender->errors(), AllOf(IsOneLine(), HasSubstr("daemon"), HasSubstr("in doubt")));
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_EQ(receiver->output(), "kept\n");
}

TEST_F(failures, a_frozen_daemon_does_not_defeat_the_timeout) {
  const client receiver{b, 4000};
  const pipe_ends input;
  const auto early =
      start_on(a, send_command({"--timeout", "0"}), {.input_fd = input.reader.get()});
  input.write("1\n");
  receiver.receive();
  a.process().pause();
  input.write("2\n");
  wait_for("the line to be read", [&] { return !polls(input.reader.get(), POLLIN, {}); });
  early->signal(SIGINT);
  const auto late = start_on(a, send_command({"--timeout", "0.1", "x"}));
  const auto ping = start_on(a, {"rdsctl", "ping", "--timeout", "0.1", to_string(b.address())});
  EXPECT_EQ(early->wait(), 128 + SIGINT);
  for (const auto* each : {&late, &ping}) {
    EXPECT_EQ((*each)->wait(), 1);
    EXPECT_THAT((*each)->errors(), AllOf(IsOneLine(), HasSubstr("the daemon does not answer")));
  }
}

TEST_F(failures, an_interrupted_receiver_first_writes_what_was_acknowledged) {
  const auto receiver = start_receiver({"--count", "5"});
  receiver->pause();
  EXPECT_EQ(send({"1", "2"}).status, 0);
  receiver->signal(SIGTERM);
  receiver->resume();
  EXPECT_EQ(receiver->wait(), 128 + SIGTERM);
  EXPECT_EQ(receiver->output(), "1\n2\n");
  EXPECT_THAT(receiver->errors(), HasSubstr("interrupted; received 2 of 5 datagrams\n"));
}

TEST_F(failures, a_receiver_times_out_on_request) {
  const auto receiver = start_receiver({"--count", "1", "--timeout", "0.1"});
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_THAT(receiver->errors(), HasSubstr("without a datagram; received 0 of 1 datagram\n"));
}

TEST_F(failures, a_receiver_whose_reader_has_gone_ends_without_taking_another_datagram) {
  pipe_ends output;
  const auto receiver = start_receiver(
      {}, {.output_fd = output.writer.get(), .prepare = [] { std::signal(SIGPIPE, SIG_DFL); }});
  output.reader.reset();
  EXPECT_EQ(receiver->wait(), 128 + SIGPIPE);
  EXPECT_THAT(receiver->errors(), IsOneLine());
}

TEST_F(failures, a_full_disk_fails_the_receiver) {
  const unique_fd full{checked(::open("/dev/full", O_WRONLY | O_CLOEXEC), "cannot open /dev/full")};
  const auto receiver = start_receiver({"--count", "1"}, {.output_fd = full.get()});
  EXPECT_EQ(send({"x"}).status, 0);
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_THAT(receiver->errors(), HasSubstr("standard output: No space left on device\n"));
}

TEST_F(failures, closed_standard_input_is_an_error_and_not_an_empty_input) {
  const auto sent = run_on(a, send_command(), {.prepare = [] { ::close(STDIN_FILENO); }});
  EXPECT_EQ(sent.status, 1);
  EXPECT_THAT(sent.errors, AllOf(IsOneLine(), HasSubstr("cannot read standard input")));
}

TEST_F(failures, a_taken_port_or_a_foreign_address_cannot_be_bound) {
  const client holder{b, 4000};
  for (const node* home : {&a, &b}) {
    const auto receiver = run_on(*home, {"rds-recv", target});
    EXPECT_EQ(receiver.status, 1);
    EXPECT_THAT(receiver.errors, AllOf(IsOneLine(), HasSubstr("cannot bind " + target)));
  }
}

} // namespace
} // namespace rdsd::harness
