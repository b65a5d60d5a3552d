#include "tests/sim/cluster.hpp"

#include "actors/node.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/system.hpp"
#include "tests/sim/adapters.hpp"

#include <deque>

namespace rdsd::sim {
namespace {

std::size_t node_of(const ip_address& address) {
  return address.bytes[15] - std::size_t{1};
}

} // namespace

struct cluster::parts {
  struct host {
    std::unique_ptr<node_context> context;
    std::vector<std::shared_ptr<descriptor>> descriptors;
    /// Cookies whose doorbell has been rung.
    std::deque<std::uint64_t> rings;
    bool reachable = true;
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
    auto& context = hosts[node].context = std::make_unique<node_context>();
    context->node_id = node + 1;
    context->incarnation = dice.any() | 1;
    context->rdma_unavailable = "it is not simulated";
    context->stop = [](bool /*failed*/) {};
    context->addresses =
        std::make_unique<two_addresses>(std::array{address(node, 0), address(node, 1)});
    context->drivers.push_back(std::make_unique<wire_driver>(
        [this, node](dial_plan plan) { dial(node, std::move(plan)); }));
    spawn_node(home, *context);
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
    if (node >= hosts.size() || !hosts[node].reachable || !hosts[node_of(dialer.address)].reachable)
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
    for (const auto& each : here.descriptors)
      if (each->closed && each->on_hang_up)
        each->on_hang_up();
    for (; !here.rings.empty(); here.rings.pop_front())
      rt::tell(here.context->node, doorbell{here.rings.front()});
    home.advance_to(now);
    std::erase_if(here.descriptors, [](const auto& each) { return each->dropped; });
    std::erase_if(wires,
                  [](const auto& each) { return each->ends[0].closed && each->ends[1].closed; });
  }

  bool run_actors(std::size_t node, std::size_t most) {
    enter(node);
    const bool any = system.ready_count() != 0;
    for (; most > 0 && system.ready_count() != 0; --most)
      system.step(dice.below(system.ready_count()));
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
    here.rings.push_back(cookie);
    return true;
  });
  here.descriptors.push_back(opened.kernel());
  rt::tell(here.context->node,
           open_request{memory, std::make_shared<descriptor_line>(opened.kernel()), id, cookie});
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
  parts_->system.kill_all();
  parts_->boot(node);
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
