// The hello, frames and the queue in front of a byte stream.
#include "tests/seed.hpp"
#include "tests/support.hpp"
#include "transport/protocol/wire/frame_reader.hpp"
#include "transport/protocol/wire/frame_writer.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/protocol/wire/packet_queue.hpp"

namespace rdsd::test {
namespace {

using testing::HasSubstr;

constexpr flow_name some_flow{socket_id{0x0102030405060708}, 4000, 4001};

template <class Write>
std::string written(Write write, connection_tag tag = connection_tag{3}) {
  frame_writer out{tag, max_packet_bytes};
  write(out);
  const auto whole = std::move(out).finish_data();
  std::string bytes;
  for (const auto part : whole.parts)
    bytes += text_of(part);
  return bytes;
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char each : bytes)
    for (const int shift : {4, 0})
      text += "0123456789abcdef"[each >> shift & 0xf];
  return text;
}

std::string fragment(const std::string& payload, std::uint32_t offset, connection_tag tag = {}) {
  return written(
      [&](auto& out) { out.write_fragment(9, some_flow, bytes_of(payload), offset, {}, false); },
      tag);
}

std::string one_of_each() {
  return written([](frame_writer& out) {
    out.write(sync_frame{{ip("10.0.0.1"), ip("10.0.0.2")}, 5, 6, 7, 8, {80, 443}});
    const std::array<queued_datagram, 2> two{{{bytes_of("hi")}, {}}};
    out.write_datagrams(1, some_flow, two, nullptr, false);
    out.write_skip(3, 2);
    out.write_rewind(5, some_flow);
    out.write(ack_frame{1, 2, 3});
    out.write(refusal_frame{4, 5, refusal_reason::busy});
    out.write(congestion_frame{4001, true});
    out.write(closed_frame{4001, {{socket_id{1}, 2}}});
  });
}

struct frames : testing::Test {
  result<std::size_t> read(std::string_view input) { return reader.read({}, bytes_of(input), out); }

  frame_reader reader;
  std::vector<tagged_frame> out;
};

// These bytes are wire version 1. Peers of other releases rely on them.
TEST_F(frames, keep_their_bytes) {
  EXPECT_EQ(hex(one_of_each()), "0100030045000000"
                                "00000000000000000000ffff0a000001"
                                "00000000000000000000ffff0a000002"
                                "00"
                                "0500000000000000060000000000000007000000000000000800000000000000"
                                "5000bb01"
                                "0200030022000000"
                                "0100000000000000"
                                "0807060504030201a00fa10f"
                                "02000000"
                                "020000006869"
                                "00000000"
                                "040003000c000000"
                                "030000000000000002000000"
                                "0500030014000000"
                                "0500000000000000"
                                "0807060504030201a00fa10f"
                                "0600030018000000"
                                "010000000000000002000000000000000300000000000000"
                                "070003000d000000"
                                "04000000000000000500000002"
                                "0800030003000000"
                                "a10f01"
                                "090003000e000000"
                                "a10f010000000000000002000000");
}

TEST_F(frames, are_read_as_written_however_the_input_is_cut) {
  const auto bytes = one_of_each();
  for (std::size_t cut = 0; cut <= bytes.size(); ++cut) {
    out.clear();
    const auto used = *read(std::string_view{bytes}.substr(0, cut));
    ASSERT_EQ(*read(std::string_view{bytes}.substr(used)), bytes.size() - used);
    ASSERT_EQ(out.size(), 8U);
    const auto& sync = std::get<sync_frame>(out[0].content);
    EXPECT_EQ(sync.key.local, ip("10.0.0.2")) << "as the reader sees it";
    EXPECT_THAT(sync.congested_ports, testing::ElementsAre(80, 443));
    EXPECT_EQ(std::get<segment>(out[1].content).flow, some_flow);
    EXPECT_EQ(hex(text_of(std::get<segment>(out[1].content).records)), "02000000686900000000");
    EXPECT_EQ(std::get<refusal_frame>(out[5].content), (refusal_frame{4, 5, refusal_reason::busy}));
  }
}

TEST_F(frames, that_are_malformed_name_the_fault) {
  const auto with = [](std::size_t place, char value) {
    auto bytes = written([](frame_writer& each) { each.write_skip(1, 1); });
    bytes.at(place) = value;
    return bytes + "spare";
  };
  EXPECT_THAT(complaint(read(with(0, 99))), HasSubstr("unknown type 99"));
  EXPECT_THAT(complaint(read(with(3, 16))), HasSubstr("tag above the limit"));
  EXPECT_THAT(complaint(read(with(7, 1))), HasSubstr("above the limit"));
  EXPECT_THAT(complaint(read(with(4, 13))), HasSubstr("does not fit"));
  EXPECT_THAT(complaint(read(with(8, 0))), HasSubstr("impossible value"));
  EXPECT_TRUE(out.empty());
}

TEST_F(frames, that_are_damaged_at_random_never_lead_outside_the_input) {
  for_each_seed(3000, [this](std::uint64_t seed) {
    dice roll{seed};
    auto bytes = one_of_each();
    for (auto count = roll.magnitude(2); count > 0; --count)
      roll.pick(bytes) = static_cast<char>(roll.any());
    out.clear();
    reader = {};
    const auto used = read(bytes);
    EXPECT_TRUE(used ? *used <= bytes.size() : used.error().code == EPROTO);
    for (auto& each : out) {
      if (auto* numbers = std::get_if<segment>(&each.content)) {
        numbers->drop_front(numbers->count);
        EXPECT_TRUE(numbers->records.empty());
      }
    }
  });
}

TEST_F(frames, put_fragments_of_two_connections_together) {
  const auto one = pattern(fragment_bytes + 1, 1);
  const auto other = pattern(2 * fragment_bytes, 2);
  const connection_tag second{1};
  ASSERT_TRUE(succeeds(read(fragment(one, 0) + fragment(other, 0, second))));
  EXPECT_TRUE(out.empty());
  ASSERT_TRUE(
      succeeds(read(fragment(other, fragment_bytes, second) + fragment(one, fragment_bytes))));
  ASSERT_EQ(out.size(), 2U);
  EXPECT_TRUE(text_of(std::get<segment>(out[0].content).records.subspan(4)) == other);
  EXPECT_TRUE(text_of(std::get<segment>(out[1].content).records.subspan(4)) == one);
}

TEST_F(frames, reject_a_fragment_out_of_turn) {
  const auto payload = pattern(3 * fragment_bytes);
  EXPECT_THAT(complaint(read(fragment(payload, 0) + fragment(payload, 2 * fragment_bytes))),
              HasSubstr("does not continue"));
}

TEST_F(frames, drop_a_datagram_that_finds_no_room_to_be_put_together) {
  const std::string largest(max_datagram_bytes, 'x');
  for (std::uint16_t tag = 1; tag <= 4; ++tag)
    ASSERT_TRUE(succeeds(read(fragment(largest, 0, connection_tag{tag}))));
  const auto payload = pattern(fragment_bytes + 1);
  ASSERT_TRUE(succeeds(read(fragment(payload, 0) + fragment(payload, fragment_bytes))));
  EXPECT_EQ(std::get<segment>(out.at(0).content).kind, segment_kind::dropped);
}

hello some_hello() {
  return {.node_id = 1, .incarnation = 2, .from = ip("10.0.0.1"), .to = ip("10.0.0.2"), .dial = 3};
}

TEST(hello, keeps_its_bytes_and_looks_to_a_kernel_like_a_congestion_map_of_the_wrong_length) {
  EXPECT_EQ(hex(text_of(encode(some_hello()))), std::string(32, '0') + "000000580000000001" +
                                                    std::string(46, '0') + hex("RDSDHELO") +
                                                    "0100010000000000"
                                                    "01000000000000000200000000000000"
                                                    "00000000000000000000ffff0a000001"
                                                    "00000000000000000000ffff0a000002"
                                                    "03" +
                                                    std::string(46, '0'));
}

TEST(hello, is_read_only_when_whole_and_may_grow) {
  auto bytes = encode(some_hello());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(parse_hello(std::span{bytes}.first(size))->has_value());
  bytes[19] = std::byte{88 + 16};
  bytes.resize(bytes.size() + 16);
  EXPECT_EQ((*parse_hello(bytes))->greeting, some_hello());
  EXPECT_EQ((*parse_hello(bytes))->size, bytes.size());
}

TEST(hello, ends_with_its_senders_release) {
  auto said = some_hello();
  said.release = parse_release("1.20.300");
  EXPECT_EQ(said.release, (release_number{1, 20, 300}));
  EXPECT_TRUE(hex(text_of(encode(said))).ends_with("010014002c01"));
  const key_offer offer{{key_id{7}}, true};
  const auto heard = **parse_hello(encode(said, offer));
  EXPECT_EQ(heard.greeting, said);
  EXPECT_EQ(heard.offer, offer);
}

TEST(hello, of_a_later_release_is_accepted_while_versions_overlap) {
  auto later = some_hello();
  later.newest_version = 3;
  EXPECT_TRUE(succeeds(parse_hello(encode(later))));
  later.oldest_version = 2;
  EXPECT_EQ(complaint(parse_hello(encode(later))),
            "the peer speaks wire versions 2 to 3, this node 1 to 1");
}

TEST(packet_queue, lets_control_overtake_only_data_that_has_not_begun) {
  packet_queue queue;
  const auto push = [&queue](std::string_view text, bool control) {
    auto made = packet::of_control(bytes_of(text));
    made.control = control;
    queue.push(std::move(made));
  };
  push("ab", false);
  push("cd", false);
  queue.consume(1);
  push("X", true);
  push("ef", false);
  push("Y", true);
  std::array<iovec, 8> parts{};
  std::string order;
  for (const auto& part : queue.peek(parts))
    order.append(static_cast<const char*>(part.iov_base), part.iov_len);
  EXPECT_EQ(order, "bXYcdef");
  queue.consume(order.size());
  EXPECT_TRUE(queue.is_empty());
  EXPECT_EQ(queue.footprint(), 0U);
}

} // namespace
} // namespace rdsd::test
