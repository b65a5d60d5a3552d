// A simulated cluster inside the process, for tests. SPDX-License-Identifier: BSD-3-Clause
//
// Link rdsd-testing beside rdsd. docs/testing.md says what is simulated and what is not.
#pragma once

#include <rdsd/endpoint.hpp>
#include <rdsd/rds.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace rds::testing {

/// What `cluster::spawn` has started.
enum class program : std::uint64_t {};

/// Nodes on a simulated network and a virtual clock, behind the ordinary socket calls. The same
/// seed and the same calls give the same run.
///
/// While it lives, every new socket of the process is on one of its nodes: that of the `scope` or
/// program that opens it, and otherwise the one whose address it binds.
///
/// The nodes work, and time passes, only while the thread that made the cluster waits: in a call
/// below, in a call of <rdsd/rds.h>, or in poll, ppoll, epoll_wait or epoll_pwait. Only that thread
/// and the programs may change the cluster. A call that fails throws `rds::error`.
class RDSD_API cluster {
public:
  using duration = std::chrono::microseconds;
  using time_point = std::chrono::steady_clock::time_point;

  /// From 1 to 254 nodes, numbered from 0. EBUSY if the process has a cluster or an embedded node.
  explicit cluster(std::size_t nodes, std::uint64_t seed = 1);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  /// Kills the programs. Sockets that are still open hang up, and must still be closed.
  /// It aborts on any thread but the one that made the cluster, and if a program has thrown an
  /// exception that no call has passed on.
  ~cluster();

  std::size_t size() const noexcept;
  std::uint64_t seed() const noexcept;
  /// Node 0 is 10.0.0.1, node 1 is 10.0.0.2, and so on.
  endpoint address(std::size_t node, std::uint16_t port = 0) const;

  // Time

  time_point now() const;
  /// Runs the cluster for this long. In a program it is a sleep.
  void advance(duration span);
  /// Runs it until `condition` holds, or returns false after `limit`. It asks whenever something
  /// has happened, and the condition may use sockets. Not for programs.
  [[nodiscard]] bool run_until(const std::function<bool()>& condition,
                               duration limit = std::chrono::minutes{1});
  /// The same, until every datagram has its outcome and every program waits or has ended.
  [[nodiscard]] bool run_until_idle(duration limit = std::chrono::minutes{1});
  /// Outside programs, a wait that has no timeout fails with EDEADLK after this long: at first, ten
  /// minutes.
  void set_patience(duration limit);

  // The network. Whatever is blocked waits for `heal`, or until the nodes give its link up.

  /// Bytes take from this long to twice as long between nodes: at first, 100 microseconds.
  void set_latency(duration least);
  /// Blocks all between the nodes of one side and those of the other.
  void partition(const std::vector<std::size_t>& side, const std::vector<std::size_t>& other_side);
  void partition_one_way(std::size_t from, std::size_t to);
  /// Blocks all between this node and the others.
  void isolate(std::size_t node);
  /// Unblocks both ways between two nodes, or everything.
  void heal(std::size_t one, std::size_t other);
  void heal();
  /// Breaks the links between two nodes, and loses the bytes that are on them. Both nodes are told.
  void reset_links(std::size_t one, std::size_t other);

  // Nodes. A call does nothing to a node that is in that state already.

  /// As SIGKILL to the daemon: sockets, datagrams and programs survive.
  void stop_daemon(std::size_t node);
  void start_daemon(std::size_t node);
  void restart_daemon(std::size_t node);
  /// The node falls silent and loses all: its sockets hang up, and its programs are killed.
  void power_off(std::size_t node);
  void power_on(std::size_t node);
  void reboot(std::size_t node);
  /// Neither the daemon nor the programs run, while the clock goes on.
  void pause(std::size_t node);
  void resume(std::size_t node);

  // Programs

  /// Runs `body` on the node, on a thread of its own, from the next wait on. Programs take turns
  /// with each other and with the cluster's thread, and give way only when they wait. What `body`
  /// throws comes out of the next `advance`, `run_until` or `run_until_idle` outside programs.
  program spawn(std::size_t node, std::function<void()> body);
  bool is_running(program which) const;
  /// Unwinds the program's stack from where it waits, with an exception that is no
  /// `std::exception`, and that it must let pass.
  void kill(program which);

private:
  friend class scope;
  struct parts;
  std::unique_ptr<parts> parts_;
};

/// While it lives, the calling thread is on one node: its new sockets, watches and lookups are that
/// node's. Scopes nest.
class RDSD_API scope {
public:
  scope(const cluster& nodes, std::size_t node);
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope();

private:
  std::size_t outer_;
};

} // namespace rds::testing
