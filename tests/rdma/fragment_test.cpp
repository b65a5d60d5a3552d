#include "tests/rdma/fake_device.hpp"

#include <boost/crc.hpp>
#include <gmock/gmock.h>

namespace rdsd::rdma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using bytes = std::vector<std::byte>;

bytes fragment(const fragment_header& header, std::size_t payload_bytes) {
  bytes made(fragment_header_bytes + payload_bytes);
  encode(header, made);
  return made;
}

bytes with_version(bytes made, std::uint8_t version) {
  made[0] = std::byte{version};
  const std::uint32_t checksum =
      boost::crc<32, 0x04C11DB7, 0xFFFFFFFF, 0xFFFFFFFF, true, true>(made.data(), 20);
  for (std::size_t i = 0; i < 4; ++i)
    made[20 + i] = static_cast<std::byte>(checksum >> (8 * i));
  return made;
}

TEST(rdma_fragment, the_header_has_the_documented_bytes) {
  const fragment_header header{strand::control, 0x0201, 0x06050403, 0x070809,
                               0x0a0b0c,        0x0e0d, true};
  const auto made = fragment(header, 0);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(made.data()), made.size()),
            std::string("\1\1\1\2\3\4\5\6\11\10\7\0\14\13\12\0\15\16\1\0\174\0\246\321", 24));
  EXPECT_EQ(*parse_fragment_header(made), header);
}

TEST(rdma_fragment, any_flipped_bit_of_a_header_is_noticed) {
  for (std::size_t bit = 0; bit < fragment_header_bytes * 8; ++bit) {
    auto made = fragment({strand::data, 3, 9, 100, 0}, 100);
    made[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_FALSE(parse_fragment_header(made)) << "bit " << bit;
  }
}

TEST(rdma_fragment, a_malformed_one_ends_its_own_link_only_and_delivers_nothing) {
  const auto first_half = fragment({strand::data, 0, 0, 2 * full, 0}, full);
  const std::vector<std::pair<std::string, std::vector<bytes>>> cases{
      {"shorter than a header", {{}}},
      {"shorter than a header", {bytes(fragment_header_bytes - 1)}},
      {"bad header checksum", {bytes(fragment_header_bytes)}},
      {"unknown version 2", {with_version(fragment({strand::data, 0, 0, 1, 0}, 1), 2)}},
      {"unknown strand", {fragment({strand{2}, 0, 0, 1, 0}, 1)}},
      {"above the limit", {fragment({strand::data, 0, 0, max_packet_bytes + 1, 0}, full)}},
      {"packet number 1", {fragment({strand::data, 0, 1, 1, 0}, 1)}},
      {"offset 1", {fragment({strand::data, 0, 0, 2, 1}, 1)}},
      {"payload size 9", {fragment({strand::data, 0, 0, 10, 0}, 9)}},
      {"payload size 11", {fragment({strand::data, 0, 0, 10, 0}, 11)}},
      {"payload size", {fragment({strand::data, 0, 0, 2 * full, 0}, full - 1)}},
      {"packet number 1", {first_half, fragment({strand::data, 0, 1, 2 * full, full}, full)}},
      {"packet size", {first_half, fragment({strand::data, 0, 0, 3 * full, full}, full)}},
      {"offset 0", {first_half, first_half}},
      {"offset", {first_half, fragment({strand::control, 0, 0, 2 * full, full}, full)}},
      {"neither", {fragment({strand::control, 0, 0, 0, 0}, 0)}},
      {"more credits", {fragment({strand::data, 0, 0, 1, 0, 0, true}, 1)}},
      {"neither", {fragment({strand::control, 1, 0, 0, 0}, 1)}},
      {"more credits", {fragment({strand::data, UINT16_MAX, 0, 1, 0}, 1)}},
  };
  const auto pool = make_pool();
  link_pair bystander{pool};
  for (const auto& [complaint, fragments] : cases) {
    SCOPED_TRACE(complaint);
    link_pair link{pool};
    for (const auto& each : fragments)
      link.b.queue->receive(each);
    link.run_until_idle();
    ASSERT_TRUE(link.b.error);
    EXPECT_EQ(link.b.error->code, EPROTO);
    EXPECT_THAT(link.b.error->text, HasSubstr(complaint));
    EXPECT_THAT(link.b.received, IsEmpty());

    bystander.a.send(data_packet(complaint));
    bystander.run_until_idle();
    EXPECT_THAT(std::exchange(bystander.b.received, {}), ElementsAre(complaint));
  }
}

TEST(rdma_fragment, one_beyond_the_credits_is_malformed) {
  for (const auto& extra : {fragment_header{.packet_bytes = 1}, fragment_header{.credits = 1}}) {
    const auto ring = make_ring(make_pool(), 0);
    const auto seat = receive_seat::take(ring->pool, [] {});
    ASSERT_TRUE(ring->pool->refill());
    fragment_header granted;
    (*seat)->top_up();
    (*seat)->announce(granted);
    EXPECT_TRUE((*seat)->on_fragment(extra));
    EXPECT_THAT((*seat)->on_fragment(extra).error().text, HasSubstr("without a credit"));
  }
}

TEST(rdma_terms, survive_the_padding_that_the_connection_manager_adds) {
  auto data = encode(terms{64, 16384});
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(data.data()), data.size()),
            std::string("RDSD\1\1\100\0\0\100\0\0", 12));
  data.resize(56);
  EXPECT_EQ(*parse_terms(data), (terms{64, 16384}));
}

TEST(rdma_terms, that_cannot_work_are_refused) {
  EXPECT_THAT(parse_terms({}).error().text, HasSubstr("not an rdsd node"));
  EXPECT_THAT(parse_terms(bytes(56)).error().text, HasSubstr("not an rdsd node"));
  EXPECT_THAT(parse_terms(encode(terms{0, 16384})).error().text, HasSubstr("too little"));
  EXPECT_THAT(parse_terms(encode(terms{64, 20})).error().text, HasSubstr("too little"));
  auto newer = encode(terms{64, 16384});
  newer[4] = std::byte{3};
  EXPECT_TRUE(parse_terms(newer));
  newer[5] = std::byte{2};
  EXPECT_THAT(parse_terms(newer).error().text, HasSubstr("versions 2 to 3"));
}

TEST(rdma_terms, a_rejection_stays_one_printable_line_of_bounded_size) {
  EXPECT_EQ(parse_rejection(encode_rejection("no\n\x1b[2Jroom")), "no??[2Jroom");
  EXPECT_EQ(encode_rejection(std::string(500, 'x')).size(), 148U);
  EXPECT_EQ(parse_rejection(bytes(148, std::byte{'x'})), "");
}

} // namespace
} // namespace rdsd::rdma::test
