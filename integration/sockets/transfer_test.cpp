// Single sends and receives, and delivery within one node.
#include "integration/sockets/socket_pair.hpp"

#include <climits>
#include <cstring>

namespace rdsd::harness {
namespace {

using sending = socket_pair;
using receiving = socket_pair;
using local_delivery = socket_pair;

/// A control message with one uint64_t.
struct number_message {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(std::uint64_t))> bytes{};

  number_message() = default;
  number_message(int level, int type, std::uint64_t value) {
    header() = {CMSG_LEN(sizeof value), level, type};
    std::memcpy(&bytes[CMSG_LEN(0)], &value, sizeof value);
  }
  cmsghdr& header() { return *reinterpret_cast<cmsghdr*>(bytes.data()); }
  std::uint64_t value() const {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[CMSG_LEN(0)], sizeof number);
    return number;
  }
};

std::vector<iovec> parts_of(std::vector<std::string>& buffers) {
  std::vector<iovec> parts;
  parts.reserve(buffers.size());
  for (auto& each : buffers)
    parts.push_back({each.empty() ? nullptr : each.data(), each.size()});
  return parts;
}

ssize_t gather(const client& sender, const endpoint& to, std::vector<std::string> buffers,
               std::optional<number_message> control = {}) {
  auto name = to.to_socket_address();
  auto parts = parts_of(buffers);
  const msghdr message{name.get(),
                       name.length,
                       parts.data(),
                       parts.size(),
                       control ? &*control : nullptr,
                       control ? sizeof *control : 0};
  return rds_sendmsg(sender.fd(), &message, 0);
}

TEST_F(sending, needs_a_source_and_a_unicast_destination) {
  EXPECT_EQ(client::unbound(home).try_send(port, "x"), ENOTCONN);
  EXPECT_EQ(error_of(rds_send(sender.fd(), "x", 1, 0)), ENOTCONN);
  for (const char* bad : {"0.0.0.0", "255.255.255.255", "224.0.0.1", "::"})
    EXPECT_EQ(sender.try_send({address_of(bad), 4000}, "x"), EINVAL) << bad;
  const auto name = port.to_socket_address();
  EXPECT_EQ(error_of(rds_sendto(sender.fd(), "x", 1, 0, name.get(), name.length - 1)), EINVAL);
  EXPECT_EQ(error_of(rds_sendto(sender.fd(), nullptr, 1, 0, name.get(), name.length)), EFAULT);
  deliver("end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{});
}

TEST_F(sending, takes_only_the_flags_that_it_can_honour) {
  const auto name = port.to_socket_address();
  const auto send_with = [&](int flags) {
    return error_of(rds_sendto(sender.fd(), "x", 1, flags, name.get(), name.length));
  };
  for (const int flag : {MSG_OOB, MSG_MORE, MSG_EOR})
    EXPECT_EQ(send_with(flag), EOPNOTSUPP);
  EXPECT_EQ(send_with(MSG_NOSIGNAL | MSG_DONTWAIT), 0);
}

TEST_F(sending, the_largest_datagram_is_the_send_buffer_or_16_mib) {
  for (const int buffer : {4096, 4 << 20, RDSD_MAX_BUFFER}) {
    sender.set_option(SOL_SOCKET, SO_SNDBUF, buffer);
    const auto largest = random_bytes(1, std::min<std::size_t>(buffer, RDSD_MAX_DATAGRAM));
    EXPECT_EQ(sender.try_send(port, largest + 'x'), EMSGSIZE);
    deliver(largest);
    EXPECT_TRUE(receiver.receive().payload == largest);
  }
}

TEST_F(sending, gathers_up_to_iov_max_parts_into_one_datagram) {
  ASSERT_EQ(gather(sender, port, {"one ", "", "two ", "three"}), 13);
  EXPECT_EQ(receiver.receive().payload, "one two three");
  ASSERT_EQ(gather(sender, port, {}), 0);
  EXPECT_EQ(receiver.receive().payload, "");
  ASSERT_EQ(gather(sender, port, std::vector<std::string>(IOV_MAX, "x")), IOV_MAX);
  EXPECT_EQ(receiver.receive().payload, std::string(IOV_MAX, 'x'));
  EXPECT_EQ(error_of(gather(sender, port, std::vector<std::string>(IOV_MAX + 1, "x"))), EMSGSIZE);
}

TEST_F(sending, takes_a_cookie_from_a_control_message) {
  sender.enable_events();
  EXPECT_EQ(error_of(gather(sender, port, {"x"}, {{SOL_RDS, 999, 1}})), EINVAL);
  number_message overlong{SOL_RDS, RDSD_CMSG_COOKIE, 2};
  overlong.header().cmsg_len = 1000;
  EXPECT_EQ(error_of(gather(sender, port, {"x"}, overlong)), EINVAL);
  EXPECT_EQ(gather(sender, port, {"another level"}, {{IPPROTO_TCP, 999, 3}}), 13);
  EXPECT_EQ(gather(sender, port, {"end"}, {{SOL_RDS, RDSD_CMSG_COOKIE, 4}}), 3);
  EXPECT_EQ(take_outcomes(sender, 2)[port], transcript{"2 acknowledged up to #4"});
  EXPECT_EQ(receive_until(receiver, "end"), transcript{"another level"});
}

TEST_F(receiving, scatters_and_reports_truncation) {
  std::vector<std::string> buffers{"...", "", "....."};
  auto parts = parts_of(buffers);
  socket_address from;
  msghdr message{from.get(), from.length, parts.data(), parts.size()};
  deliver("0123456789");
  deliver("abcd");
  EXPECT_EQ(rds_recvmsg(receiver.fd(), &message, 0), 8);
  EXPECT_EQ(buffers, (transcript{"012", "", "34567"}));
  EXPECT_EQ(message.msg_flags, MSG_TRUNC);
  EXPECT_EQ(endpoint::from(from.get(), message.msg_namelen), sender.name());
  EXPECT_EQ(rds_recvmsg(receiver.fd(), &message, 0), 4);
  EXPECT_EQ(buffers, (transcript{"abc", "", "d4567"}));
  EXPECT_EQ(message.msg_flags, 0);
}

TEST_F(receiving, peek_keeps_the_datagram_and_trunc_gives_its_size) {
  deliver("0123456789");
  deliver("next");
  std::string buffer = "....";
  EXPECT_EQ(rds_recv(receiver.fd(), nullptr, 0, MSG_PEEK | MSG_TRUNC), 10);
  EXPECT_EQ(rds_recv(receiver.fd(), buffer.data(), 2, MSG_PEEK), 2);
  EXPECT_EQ(buffer, "01..");
  EXPECT_EQ(rds_recv(receiver.fd(), buffer.data(), 3, MSG_TRUNC), 10);
  EXPECT_EQ(buffer, "012.");
  EXPECT_EQ(receiver.receive().payload, "next");
}

TEST_F(receiving, a_call_that_takes_nothing_leaves_the_datagram) {
  deliver("kept");
  char byte = 0;
  EXPECT_EQ(rds_recv(receiver.fd(), &byte, 1, MSG_OOB), 0);
  EXPECT_EQ(error_of(rds_recv(receiver.fd(), &byte, 1, MSG_ERRQUEUE)), EAGAIN);
  EXPECT_EQ(error_of(rds_recv(receiver.fd(), nullptr, 1, 0)), EFAULT);
  EXPECT_EQ(error_of(rds_recvmsg(receiver.fd(), nullptr, 0)), EFAULT);
  EXPECT_EQ(receiver.receive().payload, "kept");
  EXPECT_FALSE(client::unbound(home).try_receive());
}

TEST_F(receiving, the_sender_id_tells_two_owners_of_one_port_apart) {
  const node peer;
  receiver.set_option(SOL_RDS, RDSD_RECV_SENDER_ID, 1);
  for (const node* origin : {&peer, &peer, &std::as_const(home)}) {
    const client owner{*origin, origin->at(port.port == 4000 ? 4001 : 4000)};
    owner.send(port, "");
    owner.send(port, "");
    number_message control;
    msghdr message{.msg_control = &control, .msg_controllen = sizeof control};
    ASSERT_EQ(rds_recvmsg(receiver.fd(), &message, 0), 0);
    EXPECT_EQ(control.header().cmsg_level, SOL_RDS);
    EXPECT_EQ(control.header().cmsg_type, RDSD_CMSG_SENDER_ID);
    EXPECT_EQ(control.value(), owner.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID));
    message.msg_controllen = sizeof(cmsghdr);
    ASSERT_EQ(rds_recvmsg(receiver.fd(), &message, 0), 0);
    EXPECT_EQ(message.msg_flags, MSG_CTRUNC);
  }
}

TEST_F(local_delivery, a_stream_needs_no_link) {
  constexpr std::size_t count = 100'000;
  constexpr size_mix sizes{.rare_most = 300'000};
  numbered_client source{home, sizes};
  numbered_client sink{home, sizes};
  const background writing{[&] { source.send_next(sink.name(), count); }};
  sink.receive_next(count);
  EXPECT_EQ(home.counter("links_established"), 0U);
}

TEST_F(local_delivery, a_socket_can_send_to_itself_and_ping_its_own_node) {
  sender.send(sender.name(), "to myself");
  EXPECT_EQ(sender.receive().payload, "to myself");
  sender.send(home.at(0), "ping");
  const auto [payload, from] = sender.receive();
  EXPECT_EQ(payload, "");
  EXPECT_EQ(from, home.at(0));
  EXPECT_EQ(sender.flush(), 0);
}

TEST_F(local_delivery, a_datagram_survives_closing_at_once) {
  for (int i = 0; i < 200; ++i) {
    client{home}.send(port, std::to_string(i));
    ASSERT_EQ(receiver.receive().payload, std::to_string(i));
  }
}

TEST_F(local_delivery, a_port_refuses_from_the_moment_it_is_closed) {
  receiver.close();
  for (int i = 0; i < 200; ++i) {
    client{home, port}.close();
    sender.send(port, "too late");
    ASSERT_EQ(sender.flush(), ECONNREFUSED) << "round " << i;
  }
}

TEST_F(local_delivery, a_port_is_congested_above_its_buffer_and_clear_below_half) {
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 10'500);
  const std::string payload(1000, 'x');
  const auto congested = [&] { return sender.backlog(port).congested == 1; };
  for (int i = 0; i < 10; ++i)
    deliver(payload);
  EXPECT_EQ(home.counter("ports_congested"), 0U);
  deliver(payload);
  ASSERT_TRUE(eventually(congested));
  EXPECT_EQ(sender.try_send(port, ""), ENOBUFS);
  for (int i = 0; i < 5; ++i)
    receiver.receive();
  EXPECT_EQ(home.total("sockets", "unread_bytes"), 6000U);
  EXPECT_TRUE(congested());
  receiver.receive();
  EXPECT_TRUE(eventually([&] { return !congested(); }));
}

TEST_F(local_delivery, empty_datagrams_cannot_pile_up_without_limit) {
  numbered_client source{home, {0, 0}};
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  source.congest(port);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, RDSD_MAX_BUFFER); // This alone clears it.
  EXPECT_EQ(source.flush(), 0);
  EXPECT_EQ(home.total("sockets", "unread_datagrams"), source.sent_to(port));
}

} // namespace
} // namespace rdsd::harness
