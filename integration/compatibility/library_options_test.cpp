// Linux's options on the library's own sockets, without the shim.
#include "integration/harness/client.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

#include <linux/rds.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/epoll.h>

#include <cstring>

namespace rdsd::harness {
namespace {

/// One `rds_recvmsg` that does not wait.
class message {
public:
  explicit message(const client& from) : size(rds_recvmsg(from.fd(), &header_, MSG_DONTWAIT)) {}

  template <class T>
  T control(int level, int type) {
    for (auto* each = CMSG_FIRSTHDR(&header_); each != nullptr; each = CMSG_NXTHDR(&header_, each))
      if (T value{}; each->cmsg_level == level && each->cmsg_type == type)
        return std::memcpy(&value, CMSG_DATA(each), sizeof value), value;
    throw std::runtime_error{"there is no control message " + std::to_string(type)};
  }

private:
  std::array<char, 100> payload_{};
  alignas(cmsghdr) std::array<char, 256> control_{};
  iovec part_{payload_.data(), payload_.size()};
  msghdr header_{nullptr, 0, &part_, 1, control_.data(), control_.size()};

public:
  const ssize_t size;
};

class linux_options : public testing::Test {
protected:
  void deliver(std::string_view payload) const {
    sender.send(port, payload);
    ASSERT_EQ(sender.flush(), 0);
  }

  /// 0 or an errno value.
  template <class T>
  int send_with(int flags, int type, const T& value) const {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof value)> control{};
    const cmsghdr entry{CMSG_LEN(sizeof value), SOL_RDS, type};
    std::memcpy(control.data(), &entry, sizeof entry);
    std::memcpy(&control[CMSG_LEN(0)], &value, sizeof value);
    auto to = port.to_socket_address();
    iovec part{const_cast<char*>("data"), 4};
    const msghdr header{to.get(), to.length, &part, 1, control.data(), control.size()};
    return error_of(rds_sendmsg(sender.fd(), &header, flags));
  }

  node near;
  node far;
  client sender{near};
  client receiver{far};
  endpoint port = receiver.name();
};

TEST_F(linux_options, a_datagram_comes_with_its_timestamp_and_latency_trace) {
  receiver.set_option(SOL_SOCKET, SO_TIMESTAMP, 1);
  receiver.set_option(SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, rds_rx_trace_so{1, {2}});
  const auto before = ::time(nullptr);
  deliver("x");
  message got{receiver};
  EXPECT_NEAR(static_cast<double>(got.control<timeval>(SOL_SOCKET, SO_TIMESTAMP).tv_sec - before),
              0, 60);
  const auto trace = got.control<rds_cmsg_rx_trace>(SOL_RDS, RDS_CMSG_RXPATH_LATENCY);
  EXPECT_EQ(trace.rx_traces, 1);
  EXPECT_EQ(trace.rx_trace_pos[0], 2);
  EXPECT_GT(trace.rx_trace[0], 0U);
}

TEST_F(linux_options, the_monitor_tells_of_a_port_that_has_cleared) {
  sender.set_option(SOL_RDS, RDS_CONG_MONITOR, 1);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  deliver(std::string(5000, 'c'));
  wait_for("congestion", [&] { return sender.try_send(port, "") == ENOBUFS; });
  EXPECT_EQ(message{sender}.size, -1);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 1 << 22);
  ASSERT_TRUE(polls(sender.fd(), POLLIN));
  EXPECT_EQ(message{sender}.control<std::uint64_t>(SOL_RDS, RDS_CMSG_CONG_UPDATE),
            std::uint64_t{1} << port.port % 64);
}

TEST_F(linux_options, a_zero_copy_send_completes_with_its_cookie) {
  sender.set_option(SOL_SOCKET, SO_ZEROCOPY, 1);
  ASSERT_EQ(send_with(MSG_ZEROCOPY, RDS_CMSG_ZCOPY_COOKIE, std::uint32_t{77}), 0);
  EXPECT_EQ(receiver.receive().payload, "data");
  ASSERT_TRUE(polls(sender.fd(), POLLIN));
  const auto done = message{sender}.control<rds_zcopy_cookies>(SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION);
  EXPECT_EQ(done.num, 1U);
  EXPECT_EQ(done.cookies[0], 77U);
}

TEST_F(linux_options, one_sided_rdma_and_atomics_are_not_supported) {
  EXPECT_EQ(send_with(0, RDS_CMSG_RDMA_ARGS, rds_rdma_args{.nr_local = 1}), EOPNOTSUPP);
  EXPECT_EQ(send_with(0, RDS_CMSG_ATOMIC_FADD, rds_atomic_args{.local_addr = 8}), EOPNOTSUPP);
  const rds_get_mr_args region{};
  EXPECT_EQ(error_of(rds_setsockopt(sender.fd(), SOL_RDS, RDS_GET_MR, &region, sizeof region)),
            EOPNOTSUPP);
}

TEST_F(linux_options, settings_are_kept) {
  sender.set_option(SOL_RDS, RDS_RECVERR, 1);
  EXPECT_EQ(sender.option<int>(SOL_RDS, RDS_RECVERR), 1);
  std::uint8_t tos = 5;
  ASSERT_EQ(rds_ioctl(sender.fd(), SIOCRDSSETTOS, &tos), 0);
  tos = 0;
  ASSERT_EQ(rds_ioctl(sender.fd(), SIOCRDSGETTOS, &tos), 0);
  EXPECT_EQ(tos, 5);
  deliver("with a type of service");

  const auto fresh = client::unbound(near);
  EXPECT_EQ(fresh.option<int>(SOL_RDS, SO_RDS_TRANSPORT), RDS_TRANS_NONE);
  fresh.set_option(SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB);
  EXPECT_EQ(fresh.try_bind(near.at(0)), ENOPROTOOPT);
}

TEST_F(linux_options, info_lists_the_connection) {
  deliver("x");
  rds_info_connection only{};
  socklen_t length = sizeof only;
  ASSERT_EQ(rds_getsockopt(sender.fd(), SOL_RDS, RDS_INFO_CONNECTIONS, &only, &length),
            sizeof only);
  EXPECT_EQ(ip_address::from(in_addr{only.faddr}), far.address());
  EXPECT_EQ(std::uint64_t{only.next_tx_seq}, 2U);
}

TEST_F(linux_options, on_request_a_datagram_behind_an_unread_one_is_an_edge) {
  const unique_fd set{::epoll_create1(EPOLL_CLOEXEC)};
  epoll_event event{EPOLLIN | EPOLLET};
  checked(::epoll_ctl(set.get(), EPOLL_CTL_ADD, receiver.fd(), &event), "cannot watch");
  const auto edges_of_one_more = [&] {
    deliver("x");
    return ::epoll_wait(set.get(), &event, 1, 0);
  };
  EXPECT_EQ(edges_of_one_more(), 1);
  EXPECT_EQ(edges_of_one_more(), 0);
  receiver.set_option(SOL_RDS, RDSD_EDGE_PER_ARRIVAL, 1);
  EXPECT_EQ(edges_of_one_more(), 1);
}

TEST_F(linux_options, a_socket_becomes_compatible_only_before_it_is_bound_and_for_good) {
  const auto set_mode = [](const client& which, int mode) {
    return error_of(rds_setsockopt(which.fd(), SOL_RDS, RDSD_COMPATIBLE, &mode, sizeof mode));
  };
  EXPECT_EQ(set_mode(sender, 1), EINVAL);
  const auto fresh = client::unbound(near);
  ASSERT_EQ(set_mode(fresh, 1), 0);
  EXPECT_EQ(set_mode(fresh, 0), EINVAL);
  fresh.set_option(SOL_SOCKET, SO_SNDBUF, 5000);
  EXPECT_EQ(fresh.option<int>(SOL_SOCKET, SO_SNDBUF), 10000);
  EXPECT_EQ(fresh.try_bind({address_of("0.0.0.0"), 4000}), EINVAL);
}

} // namespace
} // namespace rdsd::harness
