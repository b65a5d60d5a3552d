// rds_sendmmsg and rds_recvmmsg.
#include "integration/sockets/socket_pair.hpp"

#include <gmock/gmock.h>

namespace rdsd::harness {
namespace {

using testing::ElementsAre;

/// Messages with a buffer and an address each.
class batch {
public:
  /// To receive.
  batch(std::size_t count, std::size_t room) {
    while (count-- > 0)
      add({}, std::string(room, '\0'));
  }
  /// To send.
  batch(const endpoint& to, const std::vector<std::string>& payloads) {
    for (const auto& each : payloads)
      add(to, each);
  }

  void add(const endpoint& to, std::string payload) {
    auto& [bytes, part, name] =
        parts_.emplace_back(std::move(payload), iovec{}, to.to_socket_address());
    part = {bytes.data(), bytes.size()};
    messages.push_back({{name.get(), name.length, &part, 1}, UINT_MAX});
  }

  /// These return a count, or a negative errno value.
  int send(const client& sender, int flags = 0) {
    return outcome(rds_sendmmsg(sender.fd(), messages.data(), count(), flags));
  }
  int receive(const client& receiver, int flags, timespec* timeout = nullptr) {
    return outcome(rds_recvmmsg(receiver.fd(), messages.data(), count(), flags, timeout));
  }

  /// Of the messages that a call has moved.
  std::vector<std::string> payloads() const {
    std::vector<std::string> all;
    for (std::size_t i = 0; i < count() && messages[i].msg_len != UINT_MAX; ++i)
      all.push_back(get<std::string>(parts_[i]).substr(0, messages[i].msg_len));
    return all;
  }
  std::optional<endpoint> name(std::size_t i) const {
    return endpoint::from(get<socket_address>(parts_[i]).get(), messages[i].msg_hdr.msg_namelen);
  }

  std::vector<mmsghdr> messages;

private:
  static int outcome(int returned) { return returned < 0 ? -errno : returned; }
  unsigned count() const { return static_cast<unsigned>(messages.size()); }

  std::deque<std::tuple<std::string, iovec, socket_address>> parts_;
};

using batches = socket_pair;

TEST_F(batches, go_to_several_destinations_and_come_with_their_origins) {
  const node peer;
  const client remote{peer};
  batch out{port, {"one", "", "too long to fit"}};
  out.add(remote.name(), "far");
  out.add(port, "four");
  ASSERT_EQ(out.send(sender), 5);
  EXPECT_THAT(out.payloads(), ElementsAre("one", "", "too long to fit", "far", "four"));
  ASSERT_EQ(sender.flush(), 0);
  EXPECT_EQ(remote.receive().payload, "far");
  remote.send(port, "back");

  batch in{5, 8};
  ASSERT_EQ(in.receive(receiver, 0), 5);
  EXPECT_THAT(in.payloads(), ElementsAre("one", "", "too long", "four", "back"));
  EXPECT_EQ(in.messages[2].msg_hdr.msg_flags, MSG_TRUNC);
  EXPECT_EQ(in.name(3), sender.name());
  EXPECT_EQ(in.name(4), remote.name());
}

TEST_F(batches, a_send_stops_at_a_bad_message_and_fails_only_if_that_is_the_first) {
  batch out{port, {"one", "two"}};
  out.add({address_of("224.0.0.1"), 4000}, "multicast");
  out.add(port, "never");
  EXPECT_EQ(out.send(sender), 2);
  EXPECT_EQ(out.send(sender, MSG_MORE), -EOPNOTSUPP);
  out.messages.erase(out.messages.begin(), out.messages.begin() + 2);
  EXPECT_EQ(out.send(sender), -EINVAL);
  EXPECT_EQ(error_of(rds_sendmmsg(sender.fd(), nullptr, 1, 0)), EFAULT);
  EXPECT_EQ(rds_sendmmsg(sender.fd(), nullptr, 0, 0), 0);
  deliver("end");
  EXPECT_EQ(receive_until(receiver, "end"), (transcript{"one", "two"}));
}

TEST_F(batches, a_send_that_may_not_wait_takes_what_fits) {
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 8000);
  batch out{dead, std::vector(10, std::string(992, 'x'))};
  EXPECT_EQ(out.send(sender, MSG_DONTWAIT), 4);
  EXPECT_EQ(out.send(sender, MSG_DONTWAIT), -EAGAIN);
  EXPECT_EQ(sender.backlog().datagrams, 4U);
}

TEST_F(batches, larger_than_both_buffers_pass_in_order_up_to_the_limit) {
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 4096);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  std::vector<std::string> payloads;
  for (std::size_t i = 0; i <= RDSD_MAX_BATCH; ++i)
    payloads.push_back(random_bytes(i, i % 300));
  background writer{[&] { EXPECT_EQ((batch{port, payloads}.send(sender)), RDSD_MAX_BATCH); }};
  batch in{payloads.size(), 300};
  EXPECT_EQ(in.receive(receiver, 0), RDSD_MAX_BATCH);
  writer.finish();
  payloads.pop_back();
  EXPECT_TRUE(in.payloads() == payloads);
}

TEST_F(batches, a_receive_can_wait_for_the_first_alone) {
  batch in{4, 8};
  EXPECT_EQ(in.receive(receiver, MSG_DONTWAIT), -EAGAIN);
  background reader{[&] { EXPECT_EQ(in.receive(receiver, MSG_WAITFORONE), 1); }};
  reader.await_sleep();
  deliver("one");
  reader.finish();
  deliver("two");
  deliver("three");
  EXPECT_EQ(in.receive(receiver, MSG_WAITFORONE), 2);
  EXPECT_THAT(in.payloads(), ElementsAre("two", "three"));
}

TEST_F(batches, a_timeout_bounds_the_whole_receive_and_says_what_is_left) {
  batch in{2, 8};
  timespec limit{0, 1'000'000'000};
  EXPECT_EQ(in.receive(receiver, 0, &limit), -EINVAL);
  limit = {0, 1'000'000};
  EXPECT_EQ(in.receive(receiver, 0, &limit), -ETIMEDOUT);
  deliver("one");
  limit = {0, 1'000'000};
  EXPECT_EQ(in.receive(receiver, 0, &limit), 1);
  EXPECT_EQ(limit.tv_nsec, 0);
  deliver("two");
  limit = {1000, 0};
  EXPECT_EQ(in.receive(receiver, MSG_WAITFORONE, &limit), 1);
  EXPECT_THAT(limit.tv_sec, testing::AllOf(testing::Gt(0), testing::Lt(1000)));
}

TEST_F(batches, a_bad_buffer_loses_no_datagram) {
  deliver("one");
  deliver("two");
  batch in{2, 8};
  in.messages[1].msg_hdr.msg_iov->iov_base = nullptr;
  EXPECT_EQ(in.receive(receiver, 0), 1);
  in.messages.erase(in.messages.begin());
  EXPECT_EQ(in.receive(receiver, 0), -EFAULT);
  EXPECT_EQ(receiver.receive().payload, "two");
}

} // namespace
} // namespace rdsd::harness
