#pragma once

#include "integration/bench/board.hpp"
#include "integration/bench/figures.hpp"
#include "integration/harness/node.hpp"

#include <array>

/// Each is one run on loopback, in processes that are started for it alone. It throws if any of
/// them fails.
namespace rdsd::bench {

/// How a side differs from the plain one.
struct setup {
  carrier via = carrier::rdsd;
  std::vector<std::string> daemon_flags;
  harness::environment_changes client_environment;
  /// The daemons share a key.
  bool has_key = false;
};

using trial = figures(const workload& work, const setup& how);

/// Each worker has a daemon of its own, unless the work is local: then they share one.
trial try_through_daemons;
/// For carriers that have no daemon.
trial try_direct;
/// `ucx_perftest`, in a network namespace that has only a loopback.
trial try_ucx;

/// The CPU that a daemon with 100 peers and 100 sockets uses while nothing is sent.
trial try_idle;
/// The time from the start of a new daemon, on that side, until traffic resumes.
trial try_sender_restart;
trial try_receiver_restart;
/// The rail under a stream drops everything, or its connections are reset.
trial try_black_hole;
trial try_rail_reset;
/// While a stopped reader is flooded: another port's rate, as a share of its rate before, and the
/// most memory that each daemon had resident.
trial try_flood;

/// These two run on a link whose rate is limited. Their sockets choose classes by type of service,
/// which has no effect on daemons without classes.
struct weighted_flow {
  std::uint8_t tos;
  unsigned weight;
  std::size_t message_bytes;
};
inline constexpr std::array<weighted_flow, 3> weighted_flows{
    {{1, 1, 65536}, {2, 2, 1024}, {3, 5, 8192}}};
inline constexpr std::uint8_t pinging_tos = 1;
/// How far the flow that is furthest from its weight's share is from that.
trial try_class_shares;
/// The round trips of pings beside a flow that fills the link.
trial try_priority_ping;

/// Plain calls, between two nodes that are running already.
figures try_between(const harness::node& near, const harness::node& far, const workload& work);

/// Throws unless it has links, and all are encrypted.
void check_encryption(const harness::node& node);

/// The daemon and its keepers.
std::vector<pid_t> processes_of(const harness::node& node);

/// Empty if it is not installed.
std::string ucx_release();

} // namespace rdsd::bench
