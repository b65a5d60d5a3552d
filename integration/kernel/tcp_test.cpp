#include "integration/harness/verdict.hpp"
#include "integration/kernel/kernel_peer.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

namespace rdsd::harness {
namespace {

struct only_over_tcp : either_order {
  /// Lets another kernel have rdsd's address for a while, in a namespace with a cable of its own.
  void talk_to_a_predecessor() const {
    const auto address = to_string(addresses.other());
    const test_socket ours{*other, nullptr, {addresses.own(), 5000}, {}};
    std::optional<test_socket> theirs;
    background{[&] {
      checked(::unshare(CLONE_NEWNET), "cannot make a network namespace");
      shell(fmt::format("ip link add old up type veth peer name old netns {}; "
                        "ip address add {}/24 dev old",
                        ::getpid(), address));
      theirs.emplace(*other, nullptr, there(5000), socket_options{});
    }}.finish();
    shell(fmt::format("ip link set old up; ip route add {} dev old", address));
    ours.send_blocking(there(5000), "hello");
    EXPECT_EQ(theirs->receive().payload, "hello");
    other->await("8 paths", [&] {
      const auto listed = run({"ss", "-Htn", "state", "established", "dst", address}).output;
      return std::ranges::count(listed, '\n') == 8;
    });
    shell("ip link delete old; ss --tcp --kill dst " + address);
  }
};

INSTANTIATE_TEST_SUITE_P(each, only_over_tcp, testing::Bool(), either_order::name);

TEST_P(only_over_tcp, a_kernel_that_remembers_eight_paths_is_brought_down_to_one) {
  if (!beside_rdsd)
    talk_to_a_predecessor();
  other->meet();
  start();
  // The kernel chooses the path by the source port.
  for (std::uint16_t each = port; each < port + 16; ++each)
    exchange(each == port, open(each), each, {100});
  await_links("dialect", {"kernel"});
}

} // namespace
} // namespace rdsd::harness
