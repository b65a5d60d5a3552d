#include "actors/daemon/daemon.hpp"

#include "actors/daemon/acceptor.hpp"
#include "actors/daemon/client_descriptors.hpp"
#include "actors/daemon/control_socket.hpp"
#include "actors/daemon/own_addresses.hpp"
#include "actors/daemon/session.hpp"
#include "actors/daemon/tcp_driver.hpp"
#include "actors/node.hpp"
#include "actors/rdma/rdma_driver.hpp"
#include "actors/recovery.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/system.hpp"
#include "api/channel/mapping.hpp"
#include "transport/journal/log.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <random>

namespace rdsd {
namespace {

/// Each socket costs two to four descriptors, and each link at least one.
void raise_descriptor_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

unique_fd catch_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN); // Standard error may be a pipe whose reader has gone.
  sigset_t stoppers;
  sigemptyset(&stoppers);
  sigaddset(&stoppers, SIGTERM);
  sigaddset(&stoppers, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stoppers, nullptr);
  return unique_fd{signalfd(-1, &stoppers, SFD_NONBLOCK | SFD_CLOEXEC)};
}

std::string address_list(const node_settings& settings) {
  std::string list;
  for (const auto& each : settings.addresses)
    list += (list.empty() ? "" : ", ") + to_string(each);
  if (list.empty())
    list = settings.on_demand ? "the addresses that get bound" : "every local address";
  return list;
}

result<> add_drivers(rt::loop& home, node_context& node) {
  const auto choice = node.settings.transport;
  if (choice == transport_choice::tcp) {
    node.rdma_unavailable = "it is turned off by --transport tcp";
  } else if (auto rdma = make_rdma_driver(home, node)) {
    node.drivers.push_back(std::move(*rdma));
  } else if (choice == transport_choice::rdma) {
    return failure{rdma.error().code, "cannot use RDMA: " + rdma.error().text};
  } else {
    node.rdma_unavailable = rdma.error().text;
  }
  if (choice != transport_choice::rdma)
    node.drivers.push_back(make_tcp_driver(home, node));
  return {};
}

result<std::unique_ptr<journal::log>> open_journal(keepers& guards) {
  if (auto taken = guards.take_over(); !taken)
    return taken.error();
  if (!guards.journal()) {
    auto fresh = journal::log::create();
    if (!fresh)
      return fresh.error();
    guards.start_afresh(std::move(*fresh));
  }
  return journal::log::open(guards.journal().get());
}

/// Nothing is dropped unless all can be mapped, so that a wrong release can be replaced.
result<std::vector<open_request>> map_survivors(keepers& guards) {
  std::vector<open_request> survivors;
  for (const auto& [id, each] : guards.sockets()) {
    auto memory = channel::mapping::adopt(each->channel.get());
    if (!memory)
      return memory.error();
    survivors.push_back({.memory = std::move(*memory), .socket = id});
  }
  for (auto& each : survivors)
    each.line = line_for(guards, each.socket);
  return survivors;
}

failure cannot_take_over(const failure& why) {
  return {why.code, "cannot take over from the last daemon: " + why.text +
                        " (`rdsctl shutdown` drops its sockets)"};
}

void log_start(const node_context& node) {
  std::string transports;
  for (const auto& driver : node.drivers)
    transports.append(transports.empty() ? "" : " or ").append(to_string(driver->kind()));
  if (node.settings.transport == transport_choice::automatic && !node.rdma_unavailable.empty())
    transports += " (no RDMA: " + node.rdma_unavailable + ")";
  log::info("rdsd {} is ready at {}, on {}, over {}", RDSD_VERSION, node.settings.socket_path,
            address_list(node.settings), transports);
}

} // namespace

result<> run_daemon(node_settings settings) {
  raise_descriptor_limit();
  const auto signals = catch_stop_signals();
  if (!signals)
    return system_failure("cannot catch signals");
  const auto control = control_socket::reserve(settings.socket_path);
  if (!control)
    return control.error();

  rt::system system;
  auto& home = system.at();
  home.set_poll_window(settings.poll_window);
  keepers guards{home, settings.socket_path};
  std::unique_ptr<journal::log> journal;
  node_context node{.settings = std::move(settings)};
  node.node_id = machine::stable_id(address_list(node.settings) + node.settings.socket_path);
  std::optional<bool> failed;
  node.stop = [&](bool has_failed) {
    failed = failed.value_or(has_failed);
    home.stop();
  };
  // Actors refer to all that is above, so they end first.
  const std::shared_ptr<void> end_actors{nullptr, [&](void*) {
                                           guards.detach();
                                           system.end_actors();
                                         }};

  if (auto added = add_drivers(home, node); !added)
    return added;
  auto addresses = std::make_unique<own_addresses>(node);
  if (auto started = addresses->start(); !started)
    return started;
  node.addresses = std::move(addresses);
  auto opened = open_journal(guards);
  if (!opened)
    return cannot_take_over(opened.error());
  journal = std::move(*opened);
  node.journal = journal.get();
  std::random_device entropy;
  begin_journal(node, std::uniform_int_distribution<std::uint64_t>{1}(entropy));
  // Clients can ring before any socket's actor stops polling.
  auto listener = (*control)->listen();
  if (!listener)
    return listener.error();
  auto survivors = map_survivors(guards);
  if (!survivors)
    return cannot_take_over(survivors.error());
  spawn_node(home, node, std::move(*survivors));
  const acceptor clients{home, std::move(*listener), [&](unique_fd arrived) {
                           spawn_session(home, node, guards, std::move(arrived));
                         }};
  const rt::watch on_signal{home, signals.get(), EPOLLIN, [&node](std::uint32_t /*events*/) {
                              log::info("stopping on a signal");
                              node.stop(false);
                            }};
  log_start(node);
  system.run();
  return *failed ? failure{EIO, "stopping: the node actor has failed"} : result<>{};
}

} // namespace rdsd
