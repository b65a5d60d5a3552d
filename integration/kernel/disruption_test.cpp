#include "integration/harness/verdict.hpp"
#include "integration/kernel/kernel_peer.hpp"

#include <cstring>

namespace rdsd::harness {
namespace {

struct disruption : either_order {
  /// On TCP the kernel closes its links, or has them cut under it. On RDMA it drops one whose write
  /// to a remote region fails, and rdsd offers none.
  void reset_from_the_kernel(const test_socket& spare, bool abruptly) const {
    if (transport == "tcp") {
      if (abruptly)
        shell("ss --tcp --kill dst " + to_string(addresses.other()));
      else
        reset_kernel_tcp_links();
      return;
    }
    static std::uint64_t word = 0;
    const rds_iovec source{reinterpret_cast<std::uintptr_t>(&word), sizeof word};
    const rds_rdma_args write{.cookie = 0x7fffff01,
                              .remote_vec = {0, sizeof word},
                              .local_vec_addr = reinterpret_cast<std::uintptr_t>(&source),
                              .nr_local = 1,
                              .flags = RDS_RDMA_READWRITE};
    auto name = there(9).to_socket_address();
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof write)> control{};
    msghdr message{name.get(), name.length, nullptr, 0, control.data(), control.size()};
    *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof write), SOL_RDS, RDS_CMSG_RDMA_ARGS};
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &write, sizeof write);
    checked(::sendmsg(spare.fd(), &message, 0), "cannot ask for an RDMA write");
  }

  std::uint64_t lost_in_restarts(int signal_number) {
    start();
    auto stream = start_stream();
    for (int round = 0; round < 3; ++round) {
      stream.await_progress();
      if (beside_rdsd)
        home->restart(signal_number);
      other->meet();
    }
    stream.await_progress();
    return stream.finish();
  }
};

INSTANTIATE_TEST_SUITE_P(each, disruption, testing::Bool(), either_order::name);

TEST_P(disruption, fifty_resets_under_load_lose_nothing) {
  start();
  const auto spare = open(port + 1);
  auto stream = start_stream();
  for (int round = 0; round < 50; ++round) {
    stream.await_progress();
    const auto lost_before = beside_rdsd ? home->counter("links_lost") : 0;
    other->meet();
    if (beside_rdsd && round % 10 == 0)
      run_tool({"rdsctl", "reset"});
    else if (beside_rdsd && round % 2 == 0)
      home->reset_links();
    else if (!beside_rdsd && round % 2 == 1)
      reset_from_the_kernel(spare, round % 4 == 1);
    if (beside_rdsd)
      other->await("the link to end", [&] { return home->counter("links_lost") > lost_before; });
    other->meet();
  }
  stream.await_progress();
  EXPECT_EQ(stream.finish(), 0U);
}

TEST_P(disruption, stopping_rdsd_under_load_loses_nothing) {
  EXPECT_EQ(lost_in_restarts(SIGTERM), 0U);
}

TEST_P(disruption, killing_rdsd_under_load_repeats_nothing) {
  const auto lost = lost_in_restarts(SIGKILL);
  // On TCP the kernel forgets a datagram as soon as the machine under rdsd has it.
  if (transport == "rdma" || !beside_rdsd) {
    EXPECT_EQ(lost, 0U);
  }
}

TEST_P(disruption, traffic_resumes_after_rdsd_has_lost_its_state) {
  start();
  exchange(true, open());
  // New ports, since the kernel may send the old datagrams again.
  for (const std::uint16_t next : {std::uint16_t{4001}, std::uint16_t{4002}}) {
    if (beside_rdsd) {
      home->lose_state();
      home->start();
    }
    exchange(next == 4001, open(next), next);
  }
}

TEST_P(disruption, traffic_resumes_after_the_kernel_has_lost_its_state) {
  start();
  std::optional socket{open()};
  exchange(true, *socket);
  for (const bool rdsd_first : {true, false}) {
    if (!beside_rdsd) {
      socket.reset();
      restart_kernel_rds();
      socket.emplace(open());
    } else {
      other->meet();
    }
    exchange(rdsd_first, *socket);
  }
}

} // namespace
} // namespace rdsd::harness
