#include "tests/sim/cluster.hpp"

#include "actors/node.hpp"
#include "actors/recovery.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/system.hpp"
#include "tests/sim/adapters.hpp"
#include "transport/journal/log.hpp"

#include <deque>

namespace rdsd::sim {
namespace {

std::size_t node_of(const ip_address& address) {
  return address.bytes[15] - std::size_t{1};
}

} // namespace

struct cluster::parts {
  /// What a keeper holds of a socket, and what its client would ask again.
  struct kept {
    std::shared_ptr<descriptor> kernel;
    std::shared_ptr<channel::mapping> memory;
    socket_id id{};
    std::uint64_t cookie = 0;
    endpoint wanted;
  };

  struct host {
    std::unique_ptr<node_context> context;
    unique_fd journal_file;
    std::unique_ptr<journal::log> journal;
    std::vector<kept> sockets;
    /// Cookies whose doorbell has been rung.
    std::deque<std::uint64_t> rings;
    bool reachable = true;
    bool has_crashed = false;
    std::size_t points_until_crash = 0;
  };

  parts(std::size_t node_count, std::uint64_t seed)
      : dice(seed), system(node_count), hosts(node_count) {
    log::set_level(std::getenv("RDSD_SIM_LOG") == nullptr ? log::level::off : log::level::debug);
    advance({});
    for (std::size_t node = 0; node < node_count; ++node)
      boot(node);
  }
  ~parts() { system.end_actors(); }

  rt::loop& enter(std::size_t node) {
    system.enter(node);
    return system.at(node);
  }

  void boot(std::size_t node) {
    auto& home = enter(node);
    home.set_poll_window(std::chrono::microseconds{dice.below(2) * 50});
    auto& here = hosts[node];
    if (!here.has_crashed)
      here.journal_file = std::move(*journal::log::create());
    here.has_crashed = false;
    here.points_until_crash = 0;
    here.journal = std::move(*journal::log::open(here.journal_file.get()));
    auto& context = here.context = std::make_unique<node_context>();
    context->journal = here.journal.get();
    context->node_id = node + 1;
    begin_journal(*context, dice.any() | 1);
    here.journal->simulate(
        [&here, &home] {
          if (here.points_until_crash == 0)
            return;
          if (--here.points_until_crash != 0)
            return;
          here.has_crashed = true;
          home.set_halted(true);
          throw std::runtime_error{"simulated crash"};
        },
        dice.magnitude(18));
    context->rdma_unavailable = "it is not simulated";
    context->stop = [](bool /*failed*/) {};
    context->addresses =
        std::make_unique<two_addresses>(std::array{address(node, 0), address(node, 1)});
    context->drivers.push_back(std::make_unique<wire_driver>(
        [this, node](dial_plan plan) { dial(node, std::move(plan)); }));
    std::erase_if(here.sockets, [](const kept& each) { return each.kernel->dropped; });
    std::vector<open_request> survivors;
    survivors.reserve(here.sockets.size());
    for (const auto& each : here.sockets)
      survivors.push_back(
          {each.memory, std::make_shared<descriptor_line>(each.kernel, here.has_crashed), each.id});
    spawn_node(home, *context, std::move(survivors));
    for (const auto& each : here.sockets)
      if (each.memory->state().is_bound == 0)
        rt::tell(context->node, bind_request{each.cookie, each.wanted});
  }

  void dial(std::size_t node, dial_plan plan) {
    const auto& line = wires.emplace_back(std::make_shared<wire>());
    line->ends[0].address = plan.greeting.from;
    line->ends[1].address = plan.greeting.to;
    line->ends[1].closed = true; // Until somebody accepts it.
    line->capacity = std::size_t{1} << (12 + dice.below(10U));
    spawn_stream_link(system.at(node), *hosts[node].context, std::make_unique<wire_stream>(line, 0),
                      std::move(plan));
  }

  bool connect(const std::shared_ptr<wire>& line) {
    auto& [dialer, acceptor] = line->ends;
    if (line->established || dialer.reset || dialer.held)
      return false;
    const auto node = node_of(acceptor.address);
    if (node >= hosts.size() || !hosts[node].reachable || hosts[node].has_crashed ||
        !hosts[node_of(dialer.address)].reachable)
      return dialer.reset = true;
    acceptor.closed = false;
    spawn_stream_link(enter(node), *hosts[node].context, std::make_unique<wire_stream>(line, 1),
                      std::nullopt);
    return line->established = true;
  }

  /// What a turn of the node's loop would find.
  void poll(std::size_t node) {
    auto& home = enter(node);
    auto& here = hosts[node];
    for (const auto& line : wires) {
      for (std::size_t side = 0; side < 2; ++side) {
        const auto& end = line->ends.at(side);
        const bool readable = !end.incoming.empty() || end.reset;
        if (end.on_ready && node_of(end.address) == node &&
            (readable || (line->established && end.wants_writable && line->room(side) > 0)))
          end.on_ready(readable);
      }
    }
    for (const auto& each : here.sockets)
      if (each.kernel->closed && each.kernel->on_hang_up)
        each.kernel->on_hang_up();
    for (; !here.rings.empty(); here.rings.pop_front())
      rt::tell(here.context->node, doorbell{here.rings.front()});
    home.advance_to(now);
    std::erase_if(here.sockets, [](const kept& each) { return each.kernel->dropped; });
    std::erase_if(wires,
                  [](const auto& each) { return each->ends[0].closed && each->ends[1].closed; });
  }

  bool run_actors(std::size_t node, std::size_t most) {
    enter(node);
    const bool any = system.ready_count() != 0;
    for (; most > 0 && system.ready_count() != 0; --most) {
      system.step(dice.below(system.ready_count()));
      if (hosts[node].has_crashed)
        system.kill_all();
    }
    return any;
  }

  void advance(duration span) {
    now += span;
    for (std::size_t node = 0; node < hosts.size(); ++node)
      enter(node).advance_to(now);
  }

  test::dice dice;
  rt::system system;
  rt::clock::time_point now = rt::clock::now() + std::chrono::hours{1};
  std::vector<host> hosts;
  std::vector<std::shared_ptr<wire>> wires;
  std::deque<client> clients;
};

cluster::cluster(std::size_t node_count, std::uint64_t seed)
    : parts_(std::make_unique<parts>(node_count, seed)) {}

cluster::~cluster() = default;

ip_address cluster::address(std::size_t node, std::uint8_t network) {
  return ip_address::from(
      in_addr{htonl(10U << 24 | unsigned{network} << 8 | static_cast<unsigned>(node + 1))});
}

client& cluster::open(std::size_t node, const endpoint& where) {
  parts_->enter(node);
  auto& here = parts_->hosts[node];
  auto memory = channel::mapping::create()->first;
  const std::uint64_t cookie = parts_->clients.size() + 1;
  const auto id = memory->state().id = socket_id{here.context->draw()};
  auto& opened = parts_->clients.emplace_back(memory, [&here, cookie] {
    if (!here.has_crashed)
      here.rings.push_back(cookie);
    return !here.has_crashed;
  });
  here.sockets.push_back({opened.kernel(), memory, id, cookie, where});
  rt::tell(here.context->node,
           open_request{memory,
                        std::make_shared<descriptor_line>(opened.kernel(), here.has_crashed), id,
                        cookie});
  rt::tell(here.context->node, bind_request{cookie, where});
  return opened;
}

client& cluster::bind(std::size_t node, std::uint16_t port) {
  auto& opened = open(node, {address(node), port});
  do
    parts_->poll(node);
  while (parts_->run_actors(node, SIZE_MAX) && !opened.is_bound());
  return opened;
}

void cluster::step() {
  auto& [dice, system, now, hosts, wires, clients] = *parts_;
  const auto choice = dice.below(16);
  if (choice < 8) {
    parts_->run_actors(dice.below(hosts.size()), dice.magnitude(4));
  } else if (choice < 11) {
    parts_->poll(dice.below(hosts.size()));
  } else if (choice == 11) {
    parts_->advance(duration{dice.magnitude(12)});
  } else if (!wires.empty()) {
    if (const auto line = dice.pick(wires); !parts_->connect(line))
      line->carry(dice.below(2U), dice.magnitude(dice.one_in(4) ? 8 : 22));
  }
}

void cluster::settle() {
  for (bool busy = true; busy;) {
    busy = false;
    for (const auto& line : std::vector{parts_->wires})
      for (std::size_t side = 0; side < 2; ++side)
        busy = parts_->connect(line) || line->carry(side, SIZE_MAX) || busy;
    for (std::size_t node = 0; node < parts_->hosts.size(); ++node) {
      parts_->poll(node);
      busy = parts_->run_actors(node, SIZE_MAX) || busy;
    }
  }
}

void cluster::settle_actors(std::size_t node) {
  parts_->run_actors(node, SIZE_MAX);
}

void cluster::run_one_actor(std::size_t node) {
  parts_->run_actors(node, 1);
}

void cluster::run_for(duration span) {
  for (const auto end = parts_->now + span;;) {
    settle();
    if (parts_->now >= end)
      return;
    auto next = end;
    for (std::size_t node = 0; node < parts_->hosts.size(); ++node)
      next = std::min(next, parts_->system.at(node).next_deadline().value_or(end));
    parts_->advance(std::chrono::ceil<duration>(next - parts_->now));
  }
}

const std::vector<std::shared_ptr<wire>>& cluster::wires() const {
  return parts_->wires;
}

void cluster::set_reachable(std::size_t node, bool reachable) {
  parts_->hosts[node].reachable = reachable;
}

void cluster::reboot(std::size_t node) {
  for (const auto& line : parts_->wires)
    for (const auto& end : line->ends)
      if (node_of(end.address) == node && !end.closed)
        line->severed = true;
  parts_->enter(node);
  parts_->hosts[node].has_crashed = false;
  parts_->system.kill_all();
  for (const auto& each : parts_->hosts[node].sockets)
    each.kernel->dropped = true;
  parts_->boot(node);
}

void cluster::crash(std::size_t node) {
  parts_->enter(node);
  parts_->hosts[node].has_crashed = true;
  parts_->system.kill_all();
}

void cluster::crash_at_journal(std::size_t node, std::size_t points) {
  parts_->hosts[node].points_until_crash = points;
}

bool cluster::is_up(std::size_t node) const {
  return !parts_->hosts[node].has_crashed;
}

void cluster::restart(std::size_t node) {
  parts_->hosts[node].points_until_crash = 0;
  if (!is_up(node))
    parts_->boot(node);
}

const journal::image& cluster::journalled(std::size_t node) const {
  return parts_->hosts[node].journal->state();
}

send_terms::time_point cluster::now() const {
  return parts_->now;
}

std::size_t cluster::count_actors(std::size_t node, std::string_view kind) {
  parts_->enter(node);
  return parts_->system.count(kind);
}

void cluster::kill_actor(std::size_t node, std::string_view kind, std::size_t index) {
  parts_->enter(node);
  parts_->system.kill(kind, index);
}

std::uint64_t cluster::count(std::size_t node, counter which) const {
  return parts_->hosts[node].context->counters[which];
}

test::dice& cluster::dice() {
  return parts_->dice;
}

} // namespace rdsd::sim
