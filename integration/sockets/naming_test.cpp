// Making, binding and connecting sockets, and their options.
#include "integration/sockets/socket_pair.hpp"

#include <fcntl.h>

#include <set>

namespace rdsd::harness {
namespace {

using naming = socket_pair;
using options = socket_pair;

endpoint parsed(std::string_view address, std::uint16_t port = 4000) {
  return {address_of(address), port};
}

/// An IPv4 endpoint as a sockaddr_in6.
socket_address mapped(const endpoint& where) {
  socket_address name{{.sin6_family = AF_INET6, .sin6_port = htons(where.port)}};
  std::ranges::copy(where.address.bytes, std::begin(name.storage.sin6_addr.s6_addr));
  return name;
}

int try_connect(const client& socket, const socket_address& name) {
  return error_of(rds_connect(socket.fd(), name.get(), name.length));
}

int try_connect(const client& socket, const endpoint& to) {
  return try_connect(socket, to.to_socket_address());
}

TEST_F(naming, only_rds_seqpacket_sockets_can_be_made) {
  const daemon_choice choice{home.socket_path()};
  EXPECT_EQ(error_of(rds_socket(AF_INET, SOCK_SEQPACKET, 0)), EAFNOSUPPORT);
  EXPECT_EQ(error_of(rds_socket(AF_RDS, SOCK_DGRAM, 0)), ESOCKTNOSUPPORT);
  EXPECT_EQ(error_of(rds_socket(AF_RDS, SOCK_SEQPACKET, 1)), ESOCKTNOSUPPORT);
}

TEST_F(naming, the_types_flags_reach_the_descriptor) {
  const auto plain = client::unbound(home);
  EXPECT_EQ(::fcntl(plain.fd(), F_GETFD) & FD_CLOEXEC, 0);
  EXPECT_EQ(::fcntl(plain.fd(), F_GETFL) & O_NONBLOCK, 0);
  const auto flagged = client::unbound(home, SOCK_CLOEXEC | SOCK_NONBLOCK);
  EXPECT_NE(::fcntl(flagged.fd(), F_GETFD) & FD_CLOEXEC, 0);
  EXPECT_NE(::fcntl(flagged.fd(), F_GETFL) & O_NONBLOCK, 0);
}

TEST_F(naming, without_a_daemon_the_error_names_the_path) {
  home.lose_state();
  const daemon_choice choice{home.socket_path()};
  EXPECT_EQ(error_of(rds_socket(AF_RDS, SOCK_SEQPACKET, 0)), ENETDOWN);
  EXPECT_NE(std::string{rds_last_error()}.find(home.socket_path()), std::string::npos);
}

TEST_F(naming, other_descriptors_are_turned_away_and_left_alone) {
  const auto foreign = tcp_listen(home.at(0));
  EXPECT_EQ(error_of(rds_send(foreign.get(), "", 0, 0)), ENOTSOCK);
  EXPECT_EQ(error_of(rds_close(foreign.get())), ENOTSOCK);
  EXPECT_GE(::fcntl(foreign.get(), F_GETFD), 0);
  const int closed = sender.fd();
  sender.close();
  for (const int fd : {-1, closed}) {
    EXPECT_EQ(error_of(rds_flush(fd, 0)), EBADF);
    EXPECT_EQ(error_of(rds_close(fd)), EBADF);
  }
}

TEST_F(naming, bind_rejects_what_cannot_be_bound_and_stays_usable) {
  const auto socket = client::unbound(home);
  for (const char* bad : {"255.255.255.255", "224.0.0.1", "ff02::1"})
    EXPECT_EQ(socket.try_bind(parsed(bad)), EINVAL) << bad;
  EXPECT_EQ(socket.try_bind(home.at(1)), EINVAL);
  EXPECT_EQ(socket.try_bind(dead), EADDRNOTAVAIL);
  EXPECT_EQ(socket.try_bind(port), EADDRINUSE);
  EXPECT_NE(std::string{rds_last_error()}.find(to_string(port)), std::string::npos);
  auto name = home.at(0).to_socket_address();
  EXPECT_EQ(error_of(rds_bind(socket.fd(), name.get(), name.length - 1)), EINVAL);
  name.storage.sin6_family = AF_RDS;
  EXPECT_EQ(error_of(rds_bind(socket.fd(), name.get(), name.length)), EINVAL);

  EXPECT_EQ(socket.try_bind(home.at(0)), 0);
  EXPECT_EQ(socket.try_bind(home.at(0)), EINVAL);
}

TEST_F(naming, port_0_picks_a_free_port_and_every_socket_has_its_own_id) {
  std::vector<client> sockets;
  std::set<std::uint16_t> ports;
  std::set<std::uint64_t> ids;
  for (int i = 0; i < 200; ++i) {
    ports.insert(sockets.emplace_back(home).name().port);
    ids.insert(client{home}.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID));
  }
  EXPECT_EQ(ports.size(), 200U);
  EXPECT_GE(*ports.begin(), 2);
  EXPECT_EQ(ids.size(), 200U);
}

TEST_F(naming, a_closed_port_can_be_bound_again_at_once) {
  receiver.close();
  for (int i = 0; i < 300; ++i)
    ASSERT_EQ(client::unbound(home).try_bind(port), 0) << "round " << i;
}

TEST_F(naming, a_mapped_address_counts_as_ipv4) {
  const auto socket = client::unbound(home);
  ASSERT_EQ(error_of(rds_bind(socket.fd(), mapped(home.at(0)).get(), sizeof(sockaddr_in6))), 0);
  socket_address name;
  ASSERT_EQ(rds_getsockname(socket.fd(), name.get(), &name.length), 0);
  EXPECT_EQ(name.length, sizeof(sockaddr_in));
  EXPECT_EQ(name.get()->sa_family, AF_INET);
  ASSERT_EQ(rds_sendto(socket.fd(), "x", 1, 0, mapped(port).get(), sizeof(sockaddr_in6)), 1);
  EXPECT_EQ(receiver.receive().from, socket.name());
}

TEST_F(naming, connect_rejects_what_is_no_destination) {
  EXPECT_EQ(try_connect(sender, parsed("0.0.0.0")), EDESTADDRREQ);
  EXPECT_EQ(try_connect(sender, parsed("255.255.255.255")), EINVAL);
  EXPECT_EQ(try_connect(sender, parsed("224.0.0.1")), EINVAL);
  EXPECT_EQ(try_connect(sender, parsed("ff02::1")), EPROTOTYPE);
  EXPECT_EQ(try_connect(sender, mapped(parsed("224.0.0.1"))), EPROTOTYPE);
  EXPECT_EQ(try_connect(sender, socket_address{}), EAFNOSUPPORT);
  auto name = port.to_socket_address();
  --name.length;
  EXPECT_EQ(try_connect(sender, name), EINVAL);
  EXPECT_EQ(error_of(rds_getpeername(sender.fd(), name.get(), &name.length)), ENOTCONN);
}

TEST_F(naming, connect_only_sets_a_default_destination) {
  const client third{home};
  ASSERT_EQ(try_connect(sender, third.name()), 0);
  ASSERT_EQ(try_connect(sender, port), 0);
  socket_address peer;
  ASSERT_EQ(rds_getpeername(sender.fd(), peer.get(), &peer.length), 0);
  EXPECT_EQ(endpoint::from(peer.get(), peer.length), port);
  ASSERT_EQ(rds_send(sender.fd(), "default", 7, 0), 7);
  EXPECT_EQ(receiver.receive().payload, "default");
  sender.send(third.name(), "named");
  EXPECT_EQ(third.receive().payload, "named");
  third.send(sender.name(), "not filtered");
  EXPECT_EQ(sender.receive().payload, "not filtered");
}

TEST_F(naming, an_unbound_socket_has_a_blank_name) {
  const auto socket = client::unbound(home);
  socket_address name{{.sin6_family = AF_INET6, .sin6_port = 1}};
  ASSERT_EQ(rds_getsockname(socket.fd(), name.get(), &name.length), 0);
  EXPECT_EQ(name.length, sizeof(sockaddr_in));
  EXPECT_EQ(name.storage.sin6_family, AF_UNSPEC);
  EXPECT_EQ(name.storage.sin6_port, 0);
  ASSERT_EQ(try_connect(socket, port), 0);
  EXPECT_EQ(socket.name(), parsed("0.0.0.0", 0));
}

TEST_F(naming, a_short_buffer_gets_part_of_a_name_and_the_whole_length) {
  sockaddr_in name{.sin_addr = {0xabababab}};
  socklen_t length = offsetof(sockaddr_in, sin_addr);
  ASSERT_EQ(rds_getsockname(receiver.fd(), reinterpret_cast<sockaddr*>(&name), &length), 0);
  EXPECT_EQ(length, sizeof name);
  EXPECT_EQ(ntohs(name.sin_port), port.port);
  EXPECT_EQ(name.sin_addr.s_addr, 0xabababab);
}

TEST_F(naming, the_node_names_a_source_for_a_destination) {
  const daemon_choice choice{home.socket_path()};
  const auto to = dead.to_socket_address();
  socket_address source;
  ASSERT_EQ(rds_source_for(to.get(), to.length, source.get(), &source.length), 0);
  EXPECT_EQ(endpoint::from(source.get(), source.length), home.at(0));
}

TEST(wildcard, covers_all_addresses_of_its_node_and_excludes_their_ports) {
  const auto second = fresh_loopback_address();
  const node home{{.addresses = {fresh_loopback_address(), second}}};
  const node peer;
  const client any{home, parsed("0.0.0.0")};
  const client specific{home, 4001};
  EXPECT_EQ(client::unbound(home).try_bind({second, 4000}), EADDRINUSE);
  EXPECT_EQ(client::unbound(home).try_bind(parsed("0.0.0.0", 4001)), EADDRINUSE);
  EXPECT_EQ(client::unbound(home).try_bind({second, 4001}), 0);

  const client remote{peer};
  for (const auto& address : {home.address(), second}) {
    remote.send({address, 4000}, "question");
    any.send(any.receive().from, "answer");
    const auto from = remote.receive().from;
    EXPECT_TRUE(from == home.at(4000) || from == (endpoint{second, 4000})) << from;
  }
}

/// A node that owns every address, in a network where that can disturb nobody.
class whole_host : public testing::Test {
protected:
  void SetUp() override {
    if (!private_network::is_available())
      GTEST_SKIP() << "this user cannot make a network namespace";
    home.emplace(node_options{.addresses = {}, .network = &network.emplace()});
  }

  std::optional<private_network> network;
  std::optional<node> home;
};

TEST_F(whole_host, a_node_without_addresses_owns_all_local_ones) {
  const client first{*home, parsed("127.0.0.1")};
  const client second{*home, parsed("127.9.9.9")};
  first.send(second.name(), "local");
  EXPECT_EQ(second.receive().from, first.name());
  EXPECT_EQ(client::unbound(*home).try_bind(parsed("192.0.2.1")), EADDRNOTAVAIL);
  EXPECT_TRUE(home->link_transports().empty());
}

TEST_F(whole_host, each_wildcard_keeps_to_its_family) {
  const client any4{*home, parsed("0.0.0.0")};
  const client any6{*home, parsed("::")};
  any6.send(parsed("::1"), "six");
  any4.send(parsed("127.0.0.1"), "four");
  EXPECT_EQ(any4.receive().payload, "four");
  EXPECT_EQ(any6.receive().from, parsed("::1"));
  EXPECT_EQ(any6.try_send(parsed("127.0.0.1"), ""), EOPNOTSUPP);
  EXPECT_EQ(any4.try_send(parsed("::1"), ""), EOPNOTSUPP);
}

TEST_F(whole_host, a_loopback_source_has_no_route_to_another_host) {
  const client sender{*home, parsed("127.0.0.1")};
  sender.enable_events();
  sender.send(parsed("192.0.2.1"), "", 7);
  EXPECT_EQ(sender.flush(), ENETUNREACH);
  EXPECT_EQ(take_outcomes(sender, 1)[parsed("192.0.2.1")], transcript{"#7 refused: no route"});
}

TEST_F(options, buffers_start_at_4_mib_and_are_clamped_but_not_doubled) {
  for (const int option : {SO_SNDBUF, SO_RCVBUF}) {
    EXPECT_EQ(sender.option<int>(SOL_SOCKET, option), 4 << 20);
    for (const auto& [wish, granted] :
         {std::pair{100'000, 100'000}, {0, 4096}, {INT32_MAX, RDSD_MAX_BUFFER}}) {
      sender.set_option(SOL_SOCKET, option, wish);
      EXPECT_EQ(sender.option<int>(SOL_SOCKET, option), granted);
    }
  }
}

TEST_F(options, timeouts_and_linger_read_back) {
  const auto socket = client::unbound(home);
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    EXPECT_EQ(socket.option<timeval>(SOL_SOCKET, option).tv_sec, 0);
    socket.set_option(SOL_SOCKET, option, timeval{2, 500});
    EXPECT_EQ(socket.option<timeval>(SOL_SOCKET, option).tv_sec, 2);
    EXPECT_EQ(socket.option<timeval>(SOL_SOCKET, option).tv_usec, 500);
  }
  EXPECT_EQ(socket.option<linger>(SOL_SOCKET, SO_LINGER).l_linger, 30);
  socket.set_option(SOL_SOCKET, SO_LINGER, linger{1, 5});
  EXPECT_EQ(socket.option<linger>(SOL_SOCKET, SO_LINGER).l_linger, 5);
}

TEST_F(options, wrong_ones_are_turned_away) {
  int value = 1;
  socklen_t length = sizeof value;
  const int fd = sender.fd();
  for (const int level : {SOL_RDS, int{IPPROTO_TCP}}) {
    EXPECT_EQ(error_of(rds_setsockopt(fd, level, 999, &value, length)), ENOPROTOOPT);
    EXPECT_EQ(error_of(rds_getsockopt(fd, level, 999, &value, &length)), ENOPROTOOPT);
  }
  EXPECT_EQ(error_of(rds_setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &value, 3)), EINVAL);
  EXPECT_EQ(error_of(rds_setsockopt(fd, SOL_SOCKET, SO_SNDBUF, nullptr, length)), EFAULT);
  EXPECT_EQ(error_of(rds_setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &value, length)), EINVAL);
  const timeval impossible{0, 1'000'000};
  EXPECT_EQ(error_of(rds_setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &impossible, sizeof impossible)),
            EDOM);
  EXPECT_EQ(error_of(rds_setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &value, length)), 0);
}

} // namespace
} // namespace rdsd::harness
