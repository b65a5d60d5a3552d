// Headers and messages in the kernel's dialect.
#include "api/base/codec.hpp"
#include "tests/seed.hpp"
#include "tests/support.hpp"
#include "transport/protocol/kernel/reader.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <deque>

namespace rdsd::kernel {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

std::string from_hex(std::string_view digits) {
  std::string bytes;
  std::string pair;
  for (const char each : digits)
    if (each != ' ' && (pair += each).size() == 2)
      bytes += static_cast<char>(std::stoi(std::exchange(pair, {}), nullptr, 16));
  return bytes;
}

std::string flattened(const packet& whole) {
  std::string bytes;
  for (const auto part : whole.parts)
    bytes += text_of(part);
  EXPECT_EQ(bytes.size(), whole.size);
  return bytes;
}

std::string encoded(header start, std::string_view payload = "") {
  std::array<std::byte, header_bytes> bytes{};
  start.length += static_cast<std::uint32_t>(payload.size());
  start.write(bytes);
  return text_of(bytes) + std::string{payload};
}

using message = std::tuple<sequence, std::uint16_t, bool, std::string>;

std::vector<message> messages_in(const input& arrived) {
  std::vector<message> all;
  for (const auto& [messages, retransmitted, generation] : arrived.runs) {
    byte_reader records{messages.records};
    for (std::uint32_t i = 0; i < messages.count; ++i)
      all.emplace_back(messages.first + i, messages.flow.destination_port, retransmitted,
                       text_of(records.take_bytes(records.take<std::uint32_t>())));
  }
  return all;
}

// As Linux 6.1 sent them.
TEST(kernel_header, has_the_bytes_of_a_real_kernel) {
  const std::map<std::string, header> captured{
      {"0000000000000000 0000000000000000 00002000 0000 0000 01",
       {.length = 8192, .flags = flag_map}},
      {"0000000000000001 0000000000000000 00000000 0001 0000 00 00 00000000 0000 050008",
       {.number = 1, .source_port = 1, .extensions = {5, 0, 8}}},
      {"0000000000000004 0000000000000000 00000005 0fa0 0fa1",
       {.number = 4, .length = 5, .source_port = 4000, .destination_port = 4001}}};
  for (const auto& [digits, meaning] : captured) {
    auto bytes = from_hex(digits);
    bytes.resize(header_bytes);
    EXPECT_EQ(header::from(bytes_of(bytes).first<header_bytes>()), meaning) << digits;
    EXPECT_EQ(encoded(meaning), bytes) << digits;
  }
}

TEST(kernel_header, finds_the_generation_among_other_extensions) {
  const auto generation = [](extension_area area) {
    return header{.extensions = area}.generation();
  };
  EXPECT_EQ(generation({5, 0, 8, 6, 1, 2, 3, 4, 8, 0}), 0x01020304U);
  EXPECT_EQ(generation({8, 0, 7, 6, 6, 6, 6, 6, 0, 0, 0, 9}), 9U);
  EXPECT_EQ(generation({5, 0, 6}), 0U);
  EXPECT_EQ(generation({200, 6, 1, 2, 3, 4}), 0U);
  EXPECT_EQ(generation({9, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 6, 1}), 0U) << "it is cut off";
  EXPECT_EQ(generation(probe_extensions), 0U);
}

TEST(kernel_reader, tells_a_kernels_first_frame_from_a_hello_and_from_noise) {
  const auto map = flattened(writer::map_of({}, 0));
  EXPECT_EQ(opens_link(bytes_of(map).first(header_bytes - 1)), std::nullopt);
  EXPECT_EQ(opens_link(bytes_of(map)), true);
  EXPECT_EQ(opens_link(bytes_of(encoded({.number = 7, .source_port = 1}))), true);
  EXPECT_EQ(opens_link(encode(hello{.node_id = 1, .incarnation = 1})), false);
  EXPECT_EQ(opens_link(bytes_of(std::string(100, '\0'))), false);
  EXPECT_EQ(opens_link(bytes_of(std::string(100, 'x'))), false);
}

TEST(kernel_reader, joins_neighbours_of_one_flow_into_a_run) {
  const auto stream = encoded({1, 0, 0, 7, 8}, "a") + encoded({2, 0, 0, 7, 8}, "b") +
                      encoded({4, 0, 0, 7, 8}) + encoded({5, 0, 0, 7, 9}) +
                      encoded({6, 0, 0, 7, 9, flag_retransmitted});
  input out;
  ASSERT_TRUE(succeeds(reader{}.read(bytes_of(stream), out)));
  std::vector<std::uint32_t> counts;
  counts.reserve(out.runs.size());
  for (const auto& each : out.runs)
    counts.push_back(each.messages.count);
  EXPECT_THAT(counts, ElementsAre(2, 1, 1, 1));
}

TEST(kernel_reader, keeps_the_latest_map_and_ignores_one_of_another_length) {
  const auto stream = flattened(writer::map_of({5}, 0)) +
                      flattened(writer::map_of({0, 1, 9, 65535}, 0)) +
                      encoded({.flags = flag_map}, "\xff");
  input out;
  ASSERT_TRUE(succeeds(reader{}.read(bytes_of(stream), out)));
  EXPECT_THAT(out.congested_ports, testing::Optional(ElementsAre(9, 65535)));
  EXPECT_TRUE(out.runs.empty());
}

TEST(kernel_reader, refuses_impossible_headers_and_keeps_what_came_before) {
  const std::map<std::string, header> wrong{{"above the limit", {2, 0, max_message_bytes + 1}},
                                            {"impossible number 0", {}},
                                            {"impossible number 1844", {UINT64_MAX}}};
  for (const auto& [cause, start] : wrong) {
    input out;
    const auto stream = encoded({1, 0, 0, 7, 8}, "good") + encoded(start);
    EXPECT_THAT(complaint(reader{}.read(bytes_of(stream), out)), HasSubstr(cause));
    EXPECT_THAT(messages_in(out), ElementsAre(message{1, 8, false, "good"}));
  }
}

TEST(kernel_writer, is_read_back_however_the_stream_is_cut) {
  for_each_seed(40, [](std::uint64_t seed) {
    dice luck{seed};
    const numbering wire{1000};
    const sequence resend_through = luck.below(50U);
    writer out{wire, resend_through, 0};
    std::deque<std::string> payloads;
    std::vector<message> expected;
    for (sequence number = 1; number <= 50; ++number) {
      const auto& payload = payloads.emplace_back(pattern(luck.magnitude(17) - 1, number));
      const flow_name flow{socket_id{1}, 7, static_cast<std::uint16_t>(8 + luck.below(2))};
      out.write_fragment(number, flow, bytes_of(payload), 0, {}, false);
      expected.emplace_back(wire.of(number), flow.destination_port, number <= resend_through,
                            payload);
      if (luck.one_in(5)) {
        out.write_ping(number, 99);
        expected.emplace_back(wire.of(number) + 1, 0, false, "");
      }
    }
    const auto stream = flattened(std::move(out).finish());
    reader in;
    input arrived;
    for (auto rest = bytes_of(stream); !rest.empty();) {
      const auto size = std::min(rest.size(), luck.magnitude(18));
      ASSERT_TRUE(succeeds(in.read(rest.first(size), arrived)));
      rest = rest.subspan(size);
    }
    EXPECT_TRUE(messages_in(arrived) == expected);
  });
}

TEST(kernel_writer, grows_for_the_headers_of_many_empty_datagrams) {
  writer out{{0}, 0, 77};
  const std::vector<queued_datagram> empty(20'000);
  out.write_datagrams(1, {socket_id{1}, 7, 8}, empty, {}, false);
  out.require_ack();
  const auto stream = flattened(std::move(out).finish());
  ASSERT_EQ(stream.size(), empty.size() * header_bytes);
  EXPECT_EQ(stream.substr(0, header_bytes), encoded({2, 77, 0, 7, 8}));
  EXPECT_EQ(stream.substr(stream.size() - header_bytes),
            encoded({40'000, 77, 0, 7, 8, flag_ack_required}));
}

TEST(kernel_numbering, takes_an_ack_of_a_ping_for_the_datagram_before_it) {
  const numbering wire{1001};
  EXPECT_EQ(wire.covered_by(wire.of(5)), 5U);
  EXPECT_EQ(wire.covered_by(wire.behind(5)), 5U);
  EXPECT_EQ(wire.covered_by(wire.of(5) - 1), 4U);
  EXPECT_EQ(wire.covered_by(17), 0U) << "it was meant for whoever had the address before";
}

} // namespace
} // namespace rdsd::kernel
