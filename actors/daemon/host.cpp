#include "actors/daemon/host.hpp"

#include "actors/config/accounts.hpp"
#include "actors/control/client_descriptors.hpp"
#include "actors/control/client_door.hpp"
#include "actors/control/control_socket.hpp"
#include "actors/daemon/own_addresses.hpp"
#include "actors/daemon/reloader.hpp"
#include "actors/daemon/tcp_driver.hpp"
#include "actors/management/office.hpp"
#include "actors/node/node_loops.hpp"
#include "actors/os/acceptor.hpp"
#include "actors/os/allowances.hpp"
#include "actors/os/pinning.hpp"
#include "actors/rdma/rdma_driver.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/system.hpp"
#include "actors/status/status_gatherer.hpp"
#include "api/channel/mapping.hpp"
#include "transport/journal/file.hpp"

#include <fmt/format.h>

#include <random>
#include <ranges>

namespace rdsd {
namespace {

std::string address_list(const node_settings& settings) {
  if (settings.addresses.empty())
    return settings.on_demand ? "the addresses that get bound" : "every local address";
  const auto text_of = [](const ip_address& each) { return to_string(each); };
  return fmt::to_string(fmt::join(std::views::transform(settings.addresses, text_of), ", "));
}

reloader::fitter fitter_for(const host::role& part) {
  return [fit = part.fit](node_settings settings) {
    fit(settings);
    // They must leave most descriptors to clients and peers.
    settings.max_strangers = std::min<std::size_t>(settings.max_strangers, descriptor_limit() / 4);
    return settings;
  };
}

result<> add_drivers(node_context& node) {
  auto& home = *node.home;
  const auto choice = node.settings.transport;
  if (choice == transport_choice::tcp) {
    node.rdma_unavailable = "it is turned off by --transport tcp";
  } else if (node.settings.requires_encryption) {
    node.rdma_unavailable = "it is not encrypted, so --require-encryption turns it off";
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

/// The other loops dial with the transports that the first has turned out to have.
result<> add_drivers_like(const node_context& first, node_context& node) {
  node.rdma_unavailable = first.rdma_unavailable;
  for (const auto& driver : first.drivers) {
    auto made = driver->kind() == transport_kind::rdma ? make_rdma_driver(*node.home, node)
                                                       : make_tcp_driver(*node.home, node);
    if (!made)
      return made.error();
    node.drivers.push_back(std::move(*made));
  }
  return {};
}

result<> open_journal(keepers& keeper_pool, node_loops& loops) {
  if (auto taken = keeper_pool.take_over(); !taken)
    return taken;
  if (!keeper_pool.journal()) {
    auto fresh = journal::create();
    if (!fresh)
      return fresh.error();
    keeper_pool.start_afresh(std::move(*fresh));
  }
  std::random_device entropy;
  return loops.open_journal(keeper_pool.journal().get(),
                            std::uniform_int_distribution<std::uint64_t>{1}(entropy));
}

/// Nothing is dropped unless all can be mapped, so that a wrong release can be replaced.
result<std::vector<open_request>> map_survivors(keepers& keeper_pool) {
  std::vector<open_request> survivors;
  for (const auto& [id, each] : keeper_pool.sockets()) {
    const auto file = each->copy_channel();
    auto memory =
        file ? channel::mapping::adopt(file.get()) : system_failure("cannot open a channel");
    if (!memory)
      return memory.error();
    survivors.push_back({.memory = std::move(*memory), .socket = id});
  }
  for (auto& each : survivors)
    each.line = line_for(keeper_pool, each.socket);
  return survivors;
}

failure cannot_take_over(const failure& why) {
  return {why.code, "cannot take over from the last daemon: " + why.text +
                        " (`rdsctl shutdown` drops its sockets)"};
}

void log_start(const node_context& node) {
  const auto name_of = [](const auto& driver) { return to_string(driver->kind()); };
  auto transports = fmt::to_string(fmt::join(std::views::transform(node.drivers, name_of), " or "));
  if (node.settings.transport == transport_choice::automatic && !node.rdma_unavailable.empty())
    transports += " (no RDMA: " + node.rdma_unavailable + ")";
  log::info("rdsd {} is ready at {}, on {}, over {}", RDSD_VERSION, node.settings.socket_path,
            address_list(node.settings), transports);
}

std::vector<rt::loop*> prepare_loops(rt::system& system, const node_settings& settings) {
  std::vector<rt::loop*> homes;
  while (homes.size() < settings.threads)
    homes.emplace_back(&system.at(homes.size()))
        ->set_poll_window(settings.busy_poll ? rt::loop::busy : settings.poll_window);
  return homes;
}

} // namespace

struct host::parts {
  parts(const node_settings& settings, config::configuration given, const role& part)
      : system(settings.threads), keeper_pool(system.at(), settings.socket_path, part.has_keepers),
        loops(settings, machine::stable_id(address_list(settings) + settings.socket_path),
              prepare_loops(system, settings),
              [this](bool has_failed) {
                failed = failed.value_or(has_failed);
                system.at().stop();
              }),
        door(loops.first(), keeper_pool), reloads(
                                              loops.first(), std::move(given), fitter_for(part),
                                              [this] { door.follow_settings(); }, part.on_reload) {
    loops.first().reloads = &reloads;
  }
  parts(const parts&) = delete;
  parts& operator=(const parts&) = delete;

  /// Actors refer to all the rest, so they end first.
  ~parts() {
    keeper_pool.detach();
    system.end_actors();
  }

  result<> open_network() {
    auto& first = loops.first();
    if (auto added = add_drivers(first); !added)
      return added;
    auto addresses = std::make_unique<own_addresses>(first);
    if (auto started = addresses->start(); !started)
      return started;
    first.addresses = std::move(addresses);
    for (auto& each : loops.all())
      if (auto added = &each == &first ? result<>{} : add_drivers_like(first, each); !added)
        return added;
    return {};
  }

  result<> start_actors(const std::vector<failure>& missing_accounts) {
    if (const auto opened = open_journal(keeper_pool, loops); !opened)
      return cannot_take_over(opened.error());
    // A user that has been deleted since the last start must not strand everybody's sockets.
    for (const auto& each : missing_accounts) {
      if (keeper_pool.sockets().empty())
        return each;
      log::warning("{}; going on without that grant", each.text);
    }
    // Clients can ring before any socket's actor stops polling.
    auto listener = control ? control->listen(loops.first().settings.socket_mode) : unique_fd{};
    if (!listener)
      return listener.error();
    auto survivors = map_survivors(keeper_pool);
    if (!survivors)
      return cannot_take_over(survivors.error());
    loops.start(std::move(*survivors));
    if (control)
      clients.emplace(
          system.at(), std::move(*listener),
          [this](unique_fd arrived) { door.admit(std::move(arrived)); },
          [this](const unique_fd& arrived) { door.turn_away(arrived); });
    return {};
  }

  std::unique_ptr<control_socket> control;
  rt::system system;
  keepers keeper_pool;
  std::optional<bool> failed;
  node_loops loops;
  client_door door;
  reloader reloads;
  management::office agent{loops.first()};
  std::optional<acceptor> clients;
};

result<std::unique_ptr<host>> host::start(config::configuration given, const role& part) {
  if (const auto read = config::read_keys(given.settings); !read)
    return read.error();
  auto missing = config::look_up_remaining_accounts(given.settings.partitions);
  if (!missing)
    return missing.error();
  const auto missing_from_classes = config::look_up_remaining_class_users(given.settings.classes);
  if (!missing_from_classes)
    return missing_from_classes.error();
  missing->insert(missing->end(), missing_from_classes->begin(), missing_from_classes->end());
  const auto settings = fitter_for(part)(given.settings);
  if (const auto usable = check_cpus(settings.cpus); !usable)
    return usable.error();
  auto control = part.listens ? control_socket::reserve(settings.socket_path)
                              : std::unique_ptr<control_socket>{};
  if (!control)
    return control.error();
  auto made = std::make_unique<parts>(settings, std::move(given), part);
  made->control = std::move(*control);
  made->loops.first().commons->release = parse_release(RDSD_VERSION);
  if (const auto opened = made->open_network(); !opened)
    return opened.error();
  if (const auto started = made->start_actors(*missing); !started)
    return started.error();
  log_start(made->loops.first());
  return std::unique_ptr<host>{new host{std::move(made)}};
}

host::host(std::unique_ptr<parts> made) : parts_(std::move(made)) {}

host::~host() = default;

rt::loop& host::first_loop() {
  return parts_->system.at();
}

std::vector<rt::loop*> host::loops() {
  std::vector<rt::loop*> homes;
  for (const auto& each : parts_->loops.all())
    homes.push_back(each.home);
  return homes;
}

result<> host::run() {
  parts_->system.run([cpus = parts_->loops.first().settings.cpus](std::size_t index) {
    if (const auto pinned = cpus.empty() ? result<>{} : pin_thread(cpus[index % cpus.size()]);
        !pinned)
      log::warning("loop {}: {}", index, pinned.error().text);
  });
  return parts_->failed.value_or(false) ? failure{EIO, "stopping: the node actor has failed"}
                                        : result<>{};
}

void host::reload() {
  std::ignore = parts_->reloads.reload();
}

void host::add_client(unique_fd connection) {
  parts_->door.admit_own(std::move(connection));
}

void host::ring(std::uint64_t cookie) {
  rt::tell(parts_->loops.first().node, doorbell{cookie});
}

void host::wind_down() {
  rt::tell(parts_->loops.first().node, rdsd::wind_down{});
}

void host::take_snapshot(std::function<void(node_snapshot)> done) {
  first_loop().post([&own = *parts_, done = std::move(done)] {
    spawn_status_gatherer(own.loops.first(), own.door.users(), done);
  });
}

void host::drain() {
  rt::tell(parts_->loops.first().node, rdsd::drain{});
}

} // namespace rdsd
