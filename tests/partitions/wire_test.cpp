// Memberships in frames, and what the two halves of a connection make of them.
#include "tests/partitions/support.hpp"
#include "transport/protocol/delivery/receive_window.hpp"
#include "transport/protocol/delivery/send_window.hpp"
#include "transport/protocol/wire/frame_reader.hpp"

namespace rdsd::test {
namespace {

using namespace std::string_literals;

constexpr flow_name some_flow{socket_id{1}, 4000, 80};
constexpr membership limited_red{7, true};

std::string bytes_from(frame_writer out) {
  auto whole = std::move(out).finish_data();
  whole.return_borrowed();
  return whole.parts.empty() ? "" : text_of(whole.parts.front());
}

std::string frame_of(membership member) {
  frame_writer out{{}, max_packet_bytes};
  const std::array<queued_datagram, 1> one{{{bytes_of("x")}}};
  out.set_member(member);
  out.write_datagrams(1, some_flow, one, nullptr, true);
  return bytes_from(std::move(out));
}

/// Their payload is gone.
result<std::vector<segment>> segments_in(const std::string& bytes) {
  std::vector<tagged_frame> frames;
  if (const auto used = frame_reader{}.read({}, bytes_of(bytes), frames); !used)
    return used.error();
  std::vector<segment> found;
  found.reserve(frames.size());
  for (auto& each : frames)
    found.push_back(std::get<segment>(std::move(each.content)));
  return found;
}

TEST(membership_on_the_wire, is_two_bytes_before_the_body_and_only_if_it_is_not_the_default) {
  const auto plain = frame_of({});
  EXPECT_EQ(plain.substr(0, 8), "\2\1\0\0\x1d\0\0\0"s);
  EXPECT_EQ(frame_of(limited_red), "\2\3\0\0\x1f\0\0\0\x07\x80"s + plain.substr(8));
  const auto read = segments_in(frame_of(limited_red))->at(0);
  EXPECT_TRUE(read.member == limited_red && read.stops_flow);
}

TEST(membership_on_the_wire, must_be_one_that_a_socket_can_have) {
  for (const auto& bits : {"\0\0"s, "\xff\x7f"s})
    EXPECT_THAT(complaint(segments_in(frame_of(limited_red).replace(8, 2, bits))),
                HasSubstr("impossible membership"));
  EXPECT_THAT(complaint(segments_in("\2\2\0\0\1\0\0\0\7"s)), HasSubstr("impossible membership"));
}

struct endless_source final : datagram_source {
  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    for (auto& each : out)
      each = {{}, {++from.index, 0}};
    return out.size();
  }
};

struct marked_flow : testing::Test {
  marked_flow() {
    window.open(some_flow, flow_id{1}, std::make_shared<endless_source>());
    window.set_member(some_flow, limited_red);
    window.set_peer_has_partitions(true);
  }

  /// Offers one more datagram, and returns the membership of each frame of data that goes out.
  std::vector<membership> send_one() {
    window.offer(some_flow, std::nullopt, ++offered);
    frame_writer out{{}, max_packet_bytes};
    window.fill(out, offered);
    std::vector<membership> said;
    const auto read = segments_in(bytes_from(std::move(out)));
    for (const auto& each : *read)
      if (each.kind == segment_kind::datagrams)
        said.push_back(each.member);
    return said;
  }

  std::vector<outcome> endings() {
    std::vector<outcome> all;
    for (const auto& each : std::exchange(window.outcomes(), {}))
      all.insert(all.end(), each.settled->count, each.settled->result);
    return all;
  }

  send_window window;
  std::uint32_t offered = 0;
};

TEST_F(marked_flow, is_resent_as_it_first_left) {
  send_one();
  window.set_member(some_flow, {7, false});
  ASSERT_TRUE(window.resume(0));
  EXPECT_THAT(send_one(), ElementsAre(limited_red, membership{7, false}));
}

TEST_F(marked_flow, whose_grant_is_withdrawn_is_refused_behind_what_has_left) {
  send_one();
  window.set_member(some_flow, no_membership);
  EXPECT_THAT(send_one(), IsEmpty());
  EXPECT_THAT(endings(), IsEmpty());
  ASSERT_TRUE(window.on_ack(1));
  EXPECT_THAT(send_one(), IsEmpty());
  EXPECT_THAT(endings(), ElementsAre(outcome::acknowledged, outcome::refused_partition,
                                     outcome::refused_partition));
}

TEST_F(marked_flow, is_not_even_resent_to_a_peer_that_has_lost_its_partitions) {
  send_one();
  window.set_peer_has_partitions(false);
  ASSERT_TRUE(window.resume(0));
  EXPECT_THAT(send_one(), IsEmpty());
  EXPECT_THAT(endings(), ElementsAre(outcome::in_doubt_peer_restarted, outcome::refused_partition));
}

TEST(foreign_segment, is_refused_among_delivered_ones_in_words_that_the_peer_knows) {
  receive_window window;
  window.restart(1);
  window.set_peer_has_partitions(true);
  const std::array<std::byte, length_prefix_bytes> empty{};
  for (const sequence number : {1U, 2U, 3U})
    ASSERT_TRUE(window.accept(
        {segment_kind::datagrams, number, 1, {socket_id{number}, 4000, 80}, byte_view{empty}}));
  auto batch = window.next_batch().value();
  batch.segments.at(1).is_foreign = true;
  window.on_verdict(std::move(batch), 2, intake::complete);
  EXPECT_EQ(window.settled(), 3U);
  EXPECT_THAT(window.kept_refusals(), ElementsAre(refusal_frame{2, 1, refusal_reason::partition}));
  window.set_peer_has_partitions(false);
  EXPECT_THAT(window.kept_refusals(), ElementsAre(refusal_frame{2, 1, refusal_reason::no_socket}));
}

} // namespace
} // namespace rdsd::test
