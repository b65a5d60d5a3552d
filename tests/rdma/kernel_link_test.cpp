#include "tests/rdma/fake_device.hpp"
#include "tests/support.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/rdma/kernel_rings.hpp"
#include "transport/rdma/kernel_terms.hpp"

namespace rdsd::rdma::test {
namespace {

using kernel::header;
using kernel::header_bytes;
using rdsd::test::bytes_of;
using rdsd::test::complaint;
using rdsd::test::ip;
using rdsd::test::succeeds;
using rdsd::test::text_of;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::byte> padded(std::initializer_list<int> start, std::size_t size) {
  std::vector<std::byte> bytes(size);
  std::ranges::transform(start, bytes.begin(), [](int each) { return std::byte(each); });
  return bytes;
}

const connection_key key{ip("192.0.2.1"), ip("192.0.2.2"), 8};

/// As the connection manager hands it over: filled up to 56 bytes.
result<kernel_agreement> answer(int major, int minor, int mask, int fragment_offer = 0) {
  return answer_kernel_request(padded({192, 0, 2, 2, 192, 0, 2, 1, major, minor, mask >> 8,
                                       mask & 255, 8, 0, fragment_offer >> 8},
                                      56),
                               key.local, key.remote);
}

std::string version_for(int major, int minor, int mask) {
  const auto agreed = answer(major, minor, mask);
  return agreed
             ? std::to_string(int(agreed->reply[8])) + '.' + std::to_string(int(agreed->reply[9]))
             : "none";
}

TEST(kernel_terms, a_request_is_laid_out_as_linux_reads_it) {
  EXPECT_EQ(kernel_request(key), padded({192, 0, 2, 1, 192, 0, 2, 2, 3, 1, 0x80, 3, 8}, 32));
  auto v6 = padded({0x20, 0x01}, 56);
  std::ranges::copy(padded({1, 0x20, 0x01}, 3), v6.begin() + 15);
  std::ranges::copy(padded({2, 3, 1, 0x80, 3, 9}, 6), v6.begin() + 31);
  EXPECT_EQ(kernel_request({ip("2001::1"), ip("2001::2"), 9}), v6);
}

TEST(kernel_terms, versions_are_chosen_as_linux_chooses_them) {
  EXPECT_EQ(version_for(3, 1, 0), "3.1");
  EXPECT_EQ(version_for(4, 0, 3), "4.1");
  EXPECT_EQ(version_for(4, 7, 2), "4.1");
  EXPECT_EQ(version_for(4, 1, 1), "4.0");
  EXPECT_EQ(version_for(0, 0, 0), "4.0");
  EXPECT_EQ(version_for(4, 1, 4), "none");
  EXPECT_EQ(version_for(3, 0, 3), "none");
  EXPECT_EQ(version_for(5, 0, 3), "none");

  const auto reply = [](int major, int minor) {
    return check_kernel_reply(padded({0, 0, 0, 0, 0, 0, 0, 0, major, minor}, 196), key);
  };
  EXPECT_TRUE(succeeds(reply(3, 1)));
  EXPECT_TRUE(succeeds(reply(4, 1)));
  EXPECT_TRUE(succeeds(check_kernel_reply({}, key)));
  EXPECT_THAT(complaint(reply(3, 0)), HasSubstr("version 3.0"));
}

TEST(kernel_terms, a_reply_has_the_tos_and_offers_neither_credits_nor_larger_fragments) {
  const auto agreed = answer(4, 1, 3, 16384);
  ASSERT_TRUE(succeeds(agreed));
  EXPECT_EQ(agreed->key, key);
  EXPECT_EQ(agreed->reply, padded({192, 0, 2, 1, 192, 0, 2, 2, 4, 1, 0, 3, 8}, 32));
}

TEST(kernel_terms, a_request_must_name_the_links_addresses_and_come_from_no_rdsd) {
  const auto ours = kernel_request(key);
  EXPECT_EQ(answer_kernel_request(ours, key.remote, key.local).error().code, EPROTONOSUPPORT);
  for (const auto& [local, remote] : {std::pair{key.remote, ip("192.0.2.3")},
                                      {ip("192.0.2.3"), key.local},
                                      {key.local, key.remote}})
    EXPECT_THAT(complaint(answer_kernel_request(ours, local, remote)),
                HasSubstr("other addresses"));
  EXPECT_FALSE(answer_kernel_request({}, key.local, key.remote));
}

TEST(kernel_terms, a_rejection_is_a_1_in_host_order) {
  EXPECT_EQ(text_of(kernel_rejection()), text_of(std::bit_cast<std::array<std::byte, 4>>(1)));
  EXPECT_TRUE(is_kernel_rejection(kernel_rejection()));
  EXPECT_FALSE(is_kernel_rejection(padded({}, 148)));
  EXPECT_FALSE(is_kernel_rejection({}));
}

std::string frame_of(const header& head, std::string_view payload = {}) {
  std::array<std::byte, header_bytes> bytes;
  head.write(bytes);
  return text_of(bytes).append(payload);
}

std::string message(sequence number, std::size_t size, sequence ack = 0) {
  return frame_of({number, ack, static_cast<std::uint32_t>(size), 4000, 4001},
                  pattern(size, static_cast<std::uint32_t>(number)));
}

/// Cuts frames, and tells each as "NUMBER:PAYLOAD_BYTES ack ACK", with a ! if it is solicited.
struct kernel_frames : testing::Test {
  std::vector<std::string> cut(std::size_t most = SIZE_MAX) {
    std::vector<std::string> told;
    while (!cutter.is_empty() && told.size() < most) {
      std::array<std::byte, kernel_frame_bytes> room;
      const auto frame = cutter.cut(room);
      const auto head = header::from(std::span{room}.first<header_bytes>());
      EXPECT_NE(head.checksum, 0);
      const auto content = joiner.take(std::span{room}.first(frame.size));
      EXPECT_TRUE(succeeds(content));
      EXPECT_EQ(content->ack, head.ack);
      const auto stream = text_of(content->stream);
      payloads += stream.substr(stream.size() - (frame.size - header_bytes));
      stream_bytes += stream.size();
      told.push_back(std::to_string(head.number) + ':' + std::to_string(frame.size - header_bytes) +
                     " ack " + std::to_string(head.ack) + (frame.is_solicited ? "!" : ""));
    }
    return told;
  }

  static std::string objection(const std::vector<std::string>& frames) {
    frame_joiner fresh;
    for (const auto& each : frames)
      if (const auto taken = fresh.take(bytes_of(each)); !taken)
        return taken.error().code == EPROTO ? taken.error().text : "another code";
    return "";
  }

  frame_cutter cutter;
  frame_joiner joiner;
  std::string payloads;
  std::size_t stream_bytes = 0;
};

TEST_F(kernel_frames, the_checksum_is_the_internets) {
  const auto head = message(1, 5);
  EXPECT_EQ(header_checksum(bytes_of(head).first<header_bytes>()), 0xe0b8);
}

TEST_F(kernel_frames, all_but_the_last_fragment_are_full_and_only_that_is_solicited) {
  cutter.enqueue(data_packet(message(1, 0) + message(2, 4096) + message(3, 8193)));
  EXPECT_THAT(cut(), ElementsAre("1:0 ack 0!", "2:4096 ack 0!", "3:4096 ack 0", "3:4096 ack 0",
                                 "3:1 ack 0!"));
  EXPECT_EQ(payloads, pattern(4096, 2) + pattern(8193, 3));
  EXPECT_EQ(stream_bytes, 3 * header_bytes + 4096 + 8193);
  EXPECT_EQ(cutter.queued_bytes(), 0U);
}

TEST_F(kernel_frames, a_bare_ack_may_fall_inside_a_message_and_a_map_may_not) {
  cutter.enqueue(data_packet(message(1, 5000, 7) + message(2, 1, 7)));
  EXPECT_THAT(cut(1), ElementsAre("1:4096 ack 7"));
  cutter.enqueue(kernel::writer::map_of({}, 8));
  cutter.enqueue(kernel::writer::bare_ack(9));
  cutter.enqueue(kernel::writer::bare_ack(3));
  EXPECT_THAT(cut(), ElementsAre("0:0 ack 9!", "1:904 ack 9!", "0:4096 ack 9", "0:4096 ack 9!",
                                 "2:1 ack 9!"));
  cutter.repeat_ack();
  EXPECT_THAT(cut(), ElementsAre("0:0 ack 9!"));
}

TEST_F(kernel_frames, a_header_may_lie_in_parts_that_are_not_adjacent) {
  const auto head = frame_of({.ack = 7});
  const auto owner = std::make_shared<text_lender>(head.substr(3));
  auto content = data_packet(head.substr(0, 3));
  content.parts.push_back(owner->bytes());
  content.size = head.size();
  cutter.enqueue(std::move(content));
  EXPECT_EQ(cutter.queued_bytes(), 0U);
  EXPECT_THAT(cut(), ElementsAre("0:0 ack 7!"));
}

TEST_F(kernel_frames, borrowed_bytes_can_be_returned_in_the_middle_of_a_message) {
  const auto owner = std::make_shared<text_lender>(pattern(10'000, 1));
  auto content = data_packet(message(1, 10'000).substr(0, header_bytes));
  content.parts.push_back(owner->bytes());
  content.size += owner->text.size();
  content.lenders.push_back(owner);
  const auto receipt = track(content);
  cutter.enqueue(std::move(content));
  cut(1);
  EXPECT_FALSE(receipt.expired());
  cutter.return_borrowed();
  EXPECT_TRUE(receipt.expired());
  std::ranges::fill(owner->text, 'x');
  cut();
  EXPECT_EQ(payloads, pattern(10'000, 1));
}

TEST_F(kernel_frames, what_would_make_linux_drop_the_link_fails_it) {
  const header head{1, 0, 5000, 4000, 4001};
  const auto first = frame_of(head, pattern(4096));
  const auto rest = pattern(904);
  EXPECT_EQ(objection({first, frame_of({.ack = 4}), frame_of(head, rest)}), "");
  EXPECT_THAT(objection({first.substr(0, 47)}), HasSubstr("only 47 bytes"));
  EXPECT_THAT(objection({frame_of({.number = 1, .checksum = 1})}), HasSubstr("checksum"));
  EXPECT_THAT(objection({frame_of(head, rest)}), HasSubstr("904 bytes where 4096"));
  EXPECT_THAT(objection({first, frame_of(head, "x")}), HasSubstr("1 bytes where 904"));
  for (const auto& wrong : {header{2, 0, 5000, 4000, 4001}, header{1, 0, 5001, 4000, 4001},
                            header{1, 0, 5000, 4002, 4001}, header{1, 0, 5000, 4000, 4002}})
    EXPECT_THAT(objection({first, frame_of(wrong, rest)}), HasSubstr("not continue message 1"));
}

struct kernel_ring : testing::Test {
  static constexpr std::size_t receiving = 30;
  static constexpr std::size_t buffers = receiving + kernel_rings::sending_buffers;

  std::vector<completion> poll() {
    std::vector<completion> batch;
    EXPECT_TRUE(succeeds(queue->poll(batch)));
    return batch;
  }

  std::shared_ptr<buffer_pool> pool = make_pool();
  std::shared_ptr<fake_receives> receives = std::make_shared<fake_receives>();
  std::shared_ptr<fake_queue> queue = std::make_shared<fake_queue>(receives, false);
  std::optional<kernel_rings> rings{std::in_place, queue, receives,
                                    open_account(pool, {buffers, buffers}), receiving};
};

TEST_F(kernel_ring, frames_come_through_both_rings_many_times_over) {
  frame_cutter cutter;
  frame_joiner joiner;
  cutter.enqueue(data_packet(message(1, 1 << 20)));
  std::string stream;
  while (!cutter.is_empty() || rings->is_sending()) {
    ASSERT_TRUE(succeeds(rings->refill()));
    ASSERT_EQ(receives->posted.size(), 3 * receiving);
    ASSERT_TRUE(succeeds(rings->post(cutter)));
    for (int i = 0; i < 11 && queue->has_unsent(); ++i)
      queue->receive(queue->transmit());
    for (const auto& each : poll())
      if (each.what == completion::kind::sent)
        rings->on_sent(each.id);
      else
        stream += text_of(joiner.take(rings->on_received(each.received_bytes))->stream);
  }
  EXPECT_TRUE(stream.substr(header_bytes) == pattern(1 << 20, 1));
  EXPECT_FALSE(queue->chains.front().back().is_solicited);
  EXPECT_TRUE(queue->chains.back().back().is_solicited);
}

TEST_F(kernel_ring, buffers_return_to_the_pool_only_if_the_device_lets_go) {
  ASSERT_TRUE(succeeds(rings->refill()));
  queue->before_stop = [&] { EXPECT_EQ(pool->in_use(), buffers); };
  rings.reset();
  EXPECT_TRUE(queue->is_stopped());
  EXPECT_EQ(pool->in_use(), 0U);

  const auto stuck = std::make_shared<fake_queue>(receives, false);
  stuck->releases_on_stop = false;
  rings.emplace(stuck, receives, open_account(pool, {buffers, buffers}), receiving);
  rings.reset();
  EXPECT_EQ(pool->in_use(), buffers);
}

} // namespace
} // namespace rdsd::rdma::test
