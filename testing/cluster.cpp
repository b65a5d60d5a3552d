// The public interface of librdsd-testing. It checks each call, and leaves the work to the facade.
#include "testing/facade.hpp"
#include "testing/polling.hpp"

#include <rdsd/testing.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace rds::testing {
namespace {

using rdsd::sim::front_desk;
using rdsd::sim::scheduler;
using rdsd::sim::world;

constexpr cluster::duration usual_latency{100};

cluster::duration checked_span(std::string_view action, cluster::duration span) {
  if (span.count() < 0 || span > std::chrono::years{1})
    throw error{EINVAL,
                fmt::format("cannot {}: the time is negative, or more than a year", action)};
  return span;
}

std::string describe_exception(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& problem) {
    return problem.what();
  } catch (...) {
    return "it threw something that is no std::exception";
  }
}

[[noreturn]] void give_up(const std::string& why) {
  std::fprintf(stderr, "rdsd-testing: %s\n", why.c_str());
  std::abort();
}

} // namespace

struct __attribute__((visibility("hidden"))) cluster::parts {
  void check_node(std::string_view action, std::size_t node) const {
    if (node >= size)
      throw error{EINVAL, fmt::format("cannot {}: there is no node {}, only 0 to {}", action, node,
                                      size - 1)};
  }

  void check_pair(std::string_view action, std::size_t one, std::size_t other) const {
    check_node(action, one);
    check_node(action, other);
    if (one == other)
      throw error{EINVAL, fmt::format("cannot {}: node {} is on both sides", action, one)};
  }

  scheduler& threads(std::string_view action) const {
    if (scheduler::of_this_thread() != &facade->threads())
      throw error{EPERM, fmt::format("cannot {}: this thread has not made the cluster, and is none "
                                     "of its programs",
                                     action)};
    return facade->threads();
  }

  scheduler& threads_with(std::string_view action, program which) const {
    if (!threads(action).has_spawned(static_cast<std::uint64_t>(which)))
      throw error{EINVAL, fmt::format("cannot {}: this cluster has had no such program", action)};
    return facade->threads();
  }

  template <class Change>
  void change_network(std::string_view action, Change change) const {
    threads(action);
    facade->nodes().with([&](world& nodes, front_desk& /*desk*/) { change(nodes.network()); });
  }

  template <class Change>
  void change_node(std::string_view action, std::size_t node, Change change) const {
    threads(action);
    check_node(action, node);
    facade->nodes().with(change);
  }

  void check_power(std::string_view action, std::size_t node) const {
    change_node(action, node, [&](world& nodes, front_desk& /*desk*/) {
      if (!nodes.network().is_powered(node))
        throw error{EHOSTDOWN, fmt::format("cannot {}: node {} is powered off", action, node)};
    });
  }

  /// As the director, it also stops for a program's exception.
  bool run(const std::function<bool()>& condition, duration limit) const {
    auto& all = facade->threads();
    const bool directs = all.is_director();
    const int ending =
        all.wait([&] { return (directs && all.has_failure()) || condition(); }, all.now() + limit);
    if (directs && all.has_failure())
      std::rethrow_exception(all.take_failure());
    return ending == 0;
  }

  std::size_t size;
  std::uint64_t seed;
  std::shared_ptr<rdsd::sim::facade> facade;
  pid_t process = getpid();
};

cluster::cluster(std::size_t nodes, std::uint64_t seed) {
  if (nodes == 0 || nodes > rdsd::sim::network::max_nodes)
    throw error{EINVAL, fmt::format("cannot make a cluster of {} nodes: it can have from 1 to {}",
                                    nodes, rdsd::sim::network::max_nodes)};
  if (!rdsd::sim::has_replaced_polling())
    throw error{ENOSYS, "cannot make a cluster: the C library's poll hides the simulated one, so "
                        "link rdsd-testing to the test program itself"};
  try {
    parts_ = std::make_unique<parts>(
        parts{nodes, seed, std::make_shared<rdsd::sim::facade>(nodes, seed)});
  } catch (const std::system_error& problem) {
    throw error{problem.code().value(), std::string{"cannot make a cluster: "} + problem.what()};
  }
  if (!parts_->facade->install())
    throw error{EBUSY, "cannot make a cluster: the process has one already, or an embedded node"};
  set_latency(usual_latency);
}

cluster::~cluster() {
  if (parts_->process != getpid()) { // A child has none of its threads.
    std::ignore = parts_.release();
    return;
  }
  if (!parts_->facade->threads().is_director())
    give_up("a cluster must end on the thread that made it");
  parts_->facade->withdraw();
  if (const auto unreported = parts_->facade->threads().take_failure();
      unreported && std::uncaught_exceptions() == 0)
    give_up("a program has failed: " + describe_exception(unreported));
}

std::size_t cluster::size() const noexcept {
  return parts_->size;
}

std::uint64_t cluster::seed() const noexcept {
  return parts_->seed;
}

endpoint cluster::address(std::size_t node, std::uint16_t port) const {
  parts_->check_node("give an address", node);
  const auto name = rdsd::endpoint{world::address(node), port}.to_socket_address();
  return {name.get(), name.length};
}

cluster::time_point cluster::now() const {
  return parts_->facade->now();
}

void cluster::advance(duration span) {
  parts_->threads("advance");
  parts_->run([] { return false; }, checked_span("advance", span));
}

bool cluster::run_until(const std::function<bool()>& condition, duration limit) {
  constexpr std::string_view action = "run the cluster";
  if (!parts_->threads(action).is_director())
    throw error{EPERM, "cannot run the cluster: a program may only wait, or call advance"};
  if (!condition)
    throw error{EINVAL, "cannot run the cluster: the condition is empty"};
  return parts_->run(condition, checked_span(action, limit));
}

bool cluster::run_until_idle(duration limit) {
  const auto is_idle = [&facade = *parts_->facade] {
    bool has_work = false;
    facade.nodes().settle();
    facade.nodes().with([&has_work](world& nodes, front_desk& desk) {
      has_work = nodes.network().next_landing() || desk.has_datagrams_without_outcome();
    });
    return !has_work && !facade.threads().has_ready_program();
  };
  return run_until(is_idle, limit);
}

void cluster::set_patience(duration limit) {
  parts_->threads("set the patience").set_patience(checked_span("set the patience", limit));
}

void cluster::set_latency(duration least) {
  checked_span("set the latency", least);
  parts_->change_network("set the latency", [least](auto& net) { net.set_latency(least); });
}

void cluster::partition(const std::vector<std::size_t>& side,
                        const std::vector<std::size_t>& other_side) {
  if (side.empty() || other_side.empty())
    throw error{EINVAL, "cannot partition: one side has no node"};
  for (const auto one : side)
    for (const auto other : other_side)
      parts_->check_pair("partition", one, other);
  for (const auto one : side) {
    for (const auto other : other_side) {
      partition_one_way(one, other);
      partition_one_way(other, one);
    }
  }
}

void cluster::partition_one_way(std::size_t from, std::size_t to) {
  parts_->check_pair("partition", from, to);
  parts_->change_network("partition", [=](auto& net) { net.set_blocked(from, to, true); });
}

void cluster::isolate(std::size_t node) {
  parts_->check_node("isolate", node);
  for (std::size_t other = 0; other < size(); ++other)
    if (other != node)
      partition({node}, {other});
}

void cluster::heal(std::size_t one, std::size_t other) {
  parts_->check_pair("heal", one, other);
  parts_->change_network("heal", [=](auto& net) {
    net.set_blocked(one, other, false);
    net.set_blocked(other, one, false);
  });
}

void cluster::heal() {
  parts_->change_network("heal", [](auto& net) { net.unblock_all(); });
}

void cluster::reset_links(std::size_t one, std::size_t other) {
  parts_->check_pair("reset links", one, other);
  parts_->change_network("reset links", [=](auto& net) { net.cut(one, other); });
}

void cluster::stop_daemon(std::size_t node) {
  parts_->change_node("stop a daemon", node, [node](world& nodes, front_desk& desk) {
    nodes.crash(node);
    desk.note_end_of_daemon(node);
  });
}

void cluster::start_daemon(std::size_t node) {
  parts_->check_power("start a daemon", node);
  parts_->change_node("start a daemon", node,
                      [node](world& nodes, front_desk& /*desk*/) { nodes.restart(node); });
}

void cluster::restart_daemon(std::size_t node) {
  stop_daemon(node);
  start_daemon(node);
}

void cluster::power_off(std::size_t node) {
  parts_->change_node("power off", node, [node](world& nodes, front_desk& desk) {
    nodes.power_off(node);
    nodes.set_paused(node, false);
    desk.note_end_of_daemon(node);
  });
  parts_->facade->threads().kill_all_on(node);
}

void cluster::power_on(std::size_t node) {
  parts_->change_node("power on", node, [node](world& nodes, front_desk& /*desk*/) {
    if (!nodes.network().is_powered(node))
      nodes.restart(node);
  });
}

void cluster::reboot(std::size_t node) {
  power_off(node);
  power_on(node);
}

void cluster::pause(std::size_t node) {
  parts_->check_power("pause", node);
  parts_->change_node("pause", node,
                      [node](world& nodes, front_desk& /*desk*/) { nodes.set_paused(node, true); });
}

void cluster::resume(std::size_t node) {
  parts_->change_node("resume", node, [node](world& nodes, front_desk& /*desk*/) {
    if (nodes.is_paused(node))
      nodes.set_paused(node, false);
  });
}

program cluster::spawn(std::size_t node, std::function<void()> body) {
  parts_->check_power("spawn a program", node);
  if (!body)
    throw error{EINVAL, "cannot spawn a program: its body is empty"};
  return program{parts_->facade->threads().spawn(node, [node, body = std::move(body)] {
    rdsd::sim::current_node = node;
    body();
  })};
}

bool cluster::is_running(program which) const {
  return parts_->threads_with("look at a program", which)
      .is_running(static_cast<std::uint64_t>(which));
}

void cluster::kill(program which) {
  parts_->threads_with("kill a program", which).kill(static_cast<std::uint64_t>(which));
}

scope::scope(const cluster& nodes, std::size_t node) : outer_(rdsd::sim::current_node) {
  nodes.parts_->check_node("enter a scope", node);
  rdsd::sim::current_node = node;
}

scope::~scope() {
  rdsd::sim::current_node = outer_;
}

} // namespace rds::testing
