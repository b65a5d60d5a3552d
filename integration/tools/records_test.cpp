// rds-send and rds-recv carry messages, lines and binary records.
#include "integration/tools/support.hpp"

#include <arpa/inet.h>

namespace rdsd::harness {
namespace {

using namespace std::string_literals;
using records = two_nodes;

std::string with_length(const std::string& payload) {
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(payload.size()));
  return std::string{reinterpret_cast<const char*>(&length), sizeof length} + payload;
}

TEST_F(records, each_message_is_a_datagram_and_success_is_silent) {
  const auto receiver = start_receiver({"--count", "4"});
  const auto sent = send({"hello", "", "two words", "--", "--dashed"}, "input is not read\n");
  EXPECT_EQ(sent.status, 0);
  EXPECT_EQ(sent.output + sent.errors, "");
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "hello\n\ntwo words\n--dashed\n");
}

TEST_F(records, lines_pass_byte_for_byte) {
  const client receiver{b, 4000};
  EXPECT_EQ(send({}, "\xef\xbb\xbf"
                     "bom\r\n\n \0\xff\033[2J \nunterminated"s)
                .status,
            0);
  for (const auto& line : {"\xef\xbb\xbf"s + "bom\r", ""s, " \0\xff\033[2J "s, "unterminated"s})
    EXPECT_EQ(receiver.receive().payload, line);
  EXPECT_FALSE(receiver.try_receive());
}

TEST_F(records, empty_input_sends_nothing) {
  EXPECT_EQ(send({}, "").status, 0);
  EXPECT_EQ(a.counter("datagrams_sent"), 0U);
}

TEST_F(records, null_separates_records_that_hold_newlines) {
  const auto receiver = start_receiver({"--count", "3", "--null"});
  EXPECT_EQ(send({"-0"}, "a\nb\0\0last"s).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "a\nb\0\0last\0"s);
}

TEST_F(records, length_prefixed_records_run_from_empty_to_the_largest_datagram) {
  std::string input;
  for (const std::size_t size : {0, 1, 65535, RDSD_MAX_DATAGRAM, 300000, 0})
    input += with_length(noise(size));
  const auto receiver = start_receiver({"--count", "6", "--length-prefixed"});
  EXPECT_EQ(send({"--length-prefixed"}, input).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_TRUE(same_bytes(receiver->output(), input));
}

TEST_F(records, a_million_lines_arrive_in_order) {
  std::string input;
  for (int line = 0; line < 1'000'000; ++line)
    input.append(std::to_string(line)).append("\n");
  const auto receiver = start_receiver({"--count", "1000000"});
  EXPECT_EQ(send({}, input).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_TRUE(same_bytes(receiver->output(), input));
}

TEST_F(records, a_line_is_shown_while_the_input_stays_open) {
  const auto receiver = start_receiver();
  pipe_ends input;
  const auto sender = start_on(a, send_command(), {.input_fd = input.reader.get()});
  input.write("first\nsec");
  wait_for("the first line", [&] { return receiver->output() == "first\n"; });
  input.write("ond\n");
  input.writer.reset();
  EXPECT_EQ(sender->wait(), 0);
  wait_for("the second line", [&] { return receiver->output() == "first\nsecond\n"; });
}

TEST_F(records, what_precedes_bad_input_is_delivered_and_the_fault_is_named) {
  const client receiver{b, 4000};
  const std::vector<std::tuple<words, std::string, std::string>> cases{
      {{}, "good\n" + std::string(RDSD_MAX_DATAGRAM + 1, 'x') + "\nlater\n", "line 2 is longer"},
      {{"--length-prefixed"}, with_length("good") + "text", "record 2 is longer"},
      {{"--length-prefixed"}, with_length("good") + "\0\0\0\5abc"s, "middle of record 2"}};
  for (const auto& [flags, input, complaint] : cases) {
    const auto sent = send(flags, input);
    EXPECT_EQ(sent.status, 1);
    EXPECT_THAT(sent.errors, AllOf(IsOneLine(), HasSubstr(complaint)));
    EXPECT_EQ(receiver.receive().payload, "good");
    EXPECT_FALSE(receiver.try_receive());
  }
}

TEST_F(records, only_a_terminal_gets_escapes) {
  const std::string payload = "caf\xc3\xa9 \033[2J\r\n\\\xff\xc2\x9b\xe2\x80"s + "\xae\0"s;
  const client sender{a};
  terminal screen;
  for (const int output_fd : {screen.device(), -1}) {
    const auto receiver = start_receiver(
        {"--count", "1"}, {.environment = {{"LC_ALL", "C.UTF-8"}}, .output_fd = output_fd});
    sender.send(b.at(4000), payload);
    EXPECT_EQ(receiver->wait(), 0);
    EXPECT_EQ(receiver->output(), output_fd < 0 ? payload + "\n" : "");
  }
  EXPECT_EQ(screen.await("\n"),
            "caf\xc3\xa9"s + R"( \x1b[2J\r\n\\\xff\xc2\x9b\xe2\x80\xae\x00)" + "\n");
}

TEST_F(records, the_source_is_the_nodes_address_or_that_of_from) {
  const client receiver{b, 4000};
  EXPECT_EQ(send({"x"}).status, 0);
  EXPECT_EQ(receiver.receive().from.address, a.address());
  EXPECT_EQ(send({"x", "--from", to_string(a.at(77))}).status, 0);
  EXPECT_EQ(receiver.receive().from, a.at(77));
}

TEST_F(records, port_zero_picks_a_port_and_says_which) {
  const auto receiver = start_on(b, {"rds-recv", "--count", "1", to_string(b.at(0))});
  await_listening(*receiver);
  const auto notice = receiver->errors();
  const auto start = notice.rfind(' ') + 1;
  const auto chosen = notice.substr(start, notice.size() - start - 1);
  EXPECT_EQ(run_on(a, {"rds-send", chosen, "found"}).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "found\n");
}

TEST(addresses, host_names_ipv6_and_wildcards_work) {
  if (!private_network::is_available())
    GTEST_SKIP() << "this user may not make a network namespace";
  const private_network network{{address_of("fd00::1"), address_of("fd00::2")}};
  const node a{
      {.addresses = {address_of("127.0.0.2"), address_of("fd00::1")}, .network = &network}};
  const node b{
      {.addresses = {address_of("127.0.0.1"), address_of("fd00::2")}, .network = &network}};
  for (const auto& [bound, destination] : {std::pair{"localhost:4000", "localhost:4000"},
                                           {"[fd00::2]:4000", "[fd00::2]:4000"},
                                           {"0.0.0.0:4000", "127.0.0.1:4000"},
                                           {"[::]:4000", "[fd00::2]:4000"}}) {
    const auto receiver = start_on(b, {"rds-recv", "--count", "1", bound});
    await_listening(*receiver);
    const auto sent = run_on(a, {"rds-send", destination, "hello"});
    EXPECT_EQ(sent.status, 0) << sent.errors;
    EXPECT_EQ(receiver->wait(), 0);
    EXPECT_EQ(receiver->output(), "hello\n");
  }
  EXPECT_EQ(run_on(a, {"rdsctl", "ping", "--count", "1", "fd00::2"}).status, 0);
  EXPECT_EQ(run_on(a, {"rdsctl", "ping", "--count", "1", "localhost"}).status, 0);
}

} // namespace
} // namespace rdsd::harness
