#include "tests/sim/cluster.hpp"

#include "actors/node_loops.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/runtime/system.hpp"
#include "tests/security/rings.hpp"
#include "tests/sim/adapters.hpp"
#include "transport/journal/file.hpp"
#include "transport/journal/shares.hpp"

#include <deque>

namespace rdsd::sim {
namespace {

std::size_t node_of(const ip_address& address) {
  return address.bytes[15] - std::size_t{1};
}

class status_collector {
public:
  using handle = rt::actor_of<status_part, retire>;
  static constexpr std::string_view kind = "status collector";

  status_collector(rt::self<handle> self, std::vector<peer_status>& peers)
      : self_(self), peers_(peers) {}

  void on(status_part& message) {
    if (auto* peer = std::get_if<peer_status>(&message.content))
      peers_.push_back(std::move(*peer));
  }
  void on(retire& /*message*/) { self_.quit(); }

private:
  rt::self<handle> self_;
  std::vector<peer_status>& peers_;
};

} // namespace

struct cluster::parts {
  /// What a keeper holds of a socket, and what its client would ask again.
  struct kept {
    std::shared_ptr<descriptor> kernel;
    std::shared_ptr<channel::mapping> memory;
    socket_id id{};
    std::uint64_t cookie = 0;
    endpoint wanted;
    binder by;
  };

  struct host {
    std::unique_ptr<node_loops> loops;
    /// The first loop's.
    node_context* context = nullptr;
    unique_fd journal_file;
    std::vector<kept> sockets;
    /// Cookies whose doorbell has been rung.
    std::deque<std::uint64_t> rings;
    std::vector<rail> rails;
    partition_table partitions;
    class_table classes;
    std::array<bool, 2> muted{};
    bool paused = false;
    bool reachable = true;
    bool has_crashed = false;
    std::size_t points_until_crash = 0;
  };

  parts(std::size_t node_count, std::uint64_t seed, std::size_t loops_per_node, equipment fittings)
      : fitted(fittings), dice(seed), most_loops(loops_per_node), system(node_count * most_loops),
        hosts(node_count) {
    log::set_level(std::getenv("RDSD_SIM_LOG") == nullptr ? log::level::off : log::level::debug);
    advance(duration{});
    for (std::size_t node = 0; node < node_count; ++node) {
      for (std::uint8_t network = 0; network < fitted.rails; ++network)
        hosts[node].rails.push_back(
            {.address = address(node, network), .subnet_bits = 120, .rdma = fitted.rdma});
      boot(node);
    }
  }
  ~parts() { system.end_actors(); }

  rt::loop& enter(std::size_t node, std::size_t loop = 0) {
    system.enter(node * most_loops + loop);
    return system.at(node * most_loops + loop);
  }

  void kill_all(std::size_t node) {
    enter(node);
    system.kill_all(most_loops);
  }

  void pass_crash_point(std::size_t node) {
    auto& here = hosts[node];
    if (here.points_until_crash == 0)
      return;
    if (--here.points_until_crash != 0)
      return;
    here.has_crashed = true;
    for (auto& each : here.loops->all())
      each.home->set_halted(true);
    throw std::runtime_error{"simulated crash"};
  }

  void boot(std::size_t node) {
    std::vector<rt::loop*> homes;
    for (auto count = most_loops == 1 ? 1 : 1 + dice.below(most_loops); homes.size() < count;)
      homes.emplace_back(&enter(node, homes.size()))
          ->set_poll_window(std::chrono::microseconds{dice.below(2) * 50});
    enter(node);
    auto& here = hosts[node];
    if (!here.has_crashed)
      here.journal_file = std::move(*journal::create());
    here.has_crashed = false;
    here.points_until_crash = 0;
    node_settings settings;
    settings.keys = fitted.has_key ? test::ring_of({1}) : nullptr;
    settings.door.needs_key = fitted.has_key;
    settings.partitions = here.partitions;
    settings.classes = here.classes;
    here.loops = std::make_unique<node_loops>(settings, node + 1, homes, [](bool /*failed*/) {});
    if (const auto opened = here.loops->open_journal(here.journal_file.get(), dice.any() | 1);
        !opened)
      throw std::runtime_error{opened.error().text};
    for (auto& context : here.loops->all()) {
      context.journal->simulate([this, node] { pass_crash_point(node); }, dice.magnitude(18));
      context.rdma_unavailable = fitted.rdma ? "" : "it is not simulated";
      context.features = node == fitted.without_groups ? 0 : context.features;
      for (const auto kind : {transport_kind::rdma, transport_kind::tcp})
        if (kind == transport_kind::tcp || fitted.rdma)
          context.drivers.push_back(
              std::make_unique<wire_driver>(kind, [this, &context, kind](dial_plan plan) {
                dial(context, kind, std::move(plan));
              }));
    }
    auto* context = here.context = &here.loops->first();
    context->addresses =
        std::make_unique<two_addresses>(std::array{address(node, 0), address(node, 1)}, here.rails);
    std::erase_if(here.sockets, [](const kept& each) { return each.kernel->dropped; });
    std::vector<open_request> survivors;
    survivors.reserve(here.sockets.size());
    for (const auto& each : here.sockets)
      survivors.push_back(
          {each.memory, std::make_shared<descriptor_line>(each.kernel, here.has_crashed), each.id});
    here.loops->start(std::move(survivors));
    system.step(0); // A daemon's other loops begin once the node actor has recovered.
    for (const auto& each : here.sockets)
      if (each.memory->state().is_bound == 0)
        rt::tell(context->node,
                 bind_request{.cookie = each.cookie, .where = each.wanted, .by = each.by});
  }

  void dial(node_context& context, transport_kind kind, dial_plan plan) {
    const auto& line = wires.emplace_back(std::make_shared<wire>());
    line->ends[0].address = plan.greeting.from;
    line->ends[1].address = plan.greeting.to;
    line->ends[1].closed = true; // Until somebody accepts it.
    line->capacity = std::size_t{1} << (12 + dice.below(10U));
    line->transport = kind;
    apply_network(*line);
    spawn_stream_link(*context.home, context, std::make_unique<wire_stream>(line, 0),
                      std::move(plan));
  }

  void apply_network(wire& line) const {
    const auto is_dead = [&](const ip_address& at, bool sends) {
      if (node_of(at) >= hosts.size() || at.bytes[14] > 1)
        return false;
      const auto& owner = hosts[node_of(at)];
      const auto* known = find_rail(owner.rails, at);
      return (sends && owner.muted.at(at.bytes[14])) || (known != nullptr && !known->up);
    };
    for (std::size_t side = 0; side < 2; ++side)
      line.ends.at(side).muted = is_dead(line.ends.at(side).address, true) ||
                                 is_dead(line.ends.at(1 - side).address, false);
  }

  bool connect(const std::shared_ptr<wire>& line) {
    auto& [dialer, acceptor] = line->ends;
    if (line->established || dialer.reset || dialer.held || dialer.muted || acceptor.muted)
      return false;
    const auto node = node_of(acceptor.address);
    if (node >= hosts.size() || !hosts[node].reachable || hosts[node].has_crashed ||
        !hosts[node_of(dialer.address)].reachable)
      return dialer.reset = true;
    acceptor.closed = false;
    enter(node);
    auto& there = hosts[node].context->for_peer(dialer.address);
    spawn_stream_link(*there.home, there, std::make_unique<wire_stream>(line, 1), std::nullopt);
    return line->established = true;
  }

  /// What a turn of the node's loop would find.
  void poll(std::size_t node) {
    enter(node);
    auto& here = hosts[node];
    if (here.paused)
      return;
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
    advance(node);
    std::erase_if(here.sockets, [](const kept& each) { return each.kernel->dropped; });
    std::erase_if(wires,
                  [](const auto& each) { return each->ends[0].closed && each->ends[1].closed; });
  }

  bool run_actors(std::size_t node, std::size_t most) {
    bool any = false;
    for (std::vector<std::size_t> busy; most > 0 && !hosts[node].paused; --most, busy.clear()) {
      for (std::size_t loop = 0; loop < most_loops; ++loop)
        if (enter(node, loop).has_inbox() || system.ready_count() != 0)
          busy.push_back(loop);
      if (busy.empty())
        break;
      any = true;
      run_one(enter(node, busy.size() == 1 ? busy[0] : dice.pick(busy)));
      if (hosts[node].has_crashed)
        kill_all(node);
    }
    return any;
  }

  void run_one(rt::loop& home) {
    if (!home.has_inbox() || (system.ready_count() != 0 && !dice.one_in(4)))
      return system.step(dice.below(system.ready_count()));
    try {
      home.take_inbox();
    } catch (const std::runtime_error&) {
      if (!home.is_halted())
        throw;
    }
  }

  void advance(std::size_t node) {
    for (std::size_t loop = 0; loop < most_loops && !hosts[node].paused; ++loop)
      enter(node, loop).advance_to(now);
  }

  void advance(duration span) {
    now += span;
    for (std::size_t node = 0; node < hosts.size(); ++node)
      advance(node);
  }

  equipment fitted;
  test::dice dice;
  std::size_t most_loops;
  rt::system system;
  rt::clock::time_point now =
      std::chrono::ceil<std::chrono::hours>(rt::clock::now() + std::chrono::hours{1});
  std::vector<host> hosts;
  std::vector<std::shared_ptr<wire>> wires;
  std::deque<client> clients;
};

cluster::cluster(std::size_t node_count, std::uint64_t seed, std::size_t most_loops,
                 equipment fitted)
    : parts_(std::make_unique<parts>(node_count, seed, most_loops, fitted)) {}

cluster::~cluster() = default;

ip_address cluster::address(std::size_t node, std::uint8_t network) {
  return ip_address::from(
      in_addr{htonl(10U << 24 | unsigned{network} << 8 | static_cast<unsigned>(node + 1))});
}

client& cluster::open(std::size_t node, const endpoint& where, const applicant& by) {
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
  memory->state().partition_choice.store(by.choice);
  here.sockets.push_back({opened.kernel(), memory, id, cookie, where, {by.who}});
  rt::tell(here.context->node,
           open_request{memory,
                        std::make_shared<descriptor_line>(opened.kernel(), here.has_crashed), id,
                        cookie});
  rt::tell(here.context->node, bind_request{.cookie = cookie, .where = where, .by = {by.who}});
  return opened;
}

void cluster::set_partitions(std::size_t node, const std::vector<std::string>& declarations) {
  auto& here = parts_->hosts[node];
  here.partitions = {};
  for (const auto& each : declarations)
    if (const auto declared = here.partitions.declare(each); !declared)
      throw std::runtime_error{declared.error().text};
  if (here.has_crashed)
    return;
  auto& first = *here.context;
  auto next = first.settings;
  next.partitions = here.partitions;
  parts_->enter(node).post([&first, next] {
    first.set_settings(next);
    rt::tell(first.node, settings_changed{});
  });
}

client& cluster::bind(std::size_t node, std::uint16_t port, const applicant& by) {
  auto& opened = open(node, {address(node), port}, by);
  do
    parts_->poll(node);
  while (parts_->run_actors(node, SIZE_MAX) && !opened.is_bound());
  return opened;
}

void cluster::step() {
  auto& [fitted, dice, most_loops, system, now, hosts, wires, clients] = *parts_;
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

void cluster::poll(std::size_t node) {
  parts_->poll(node);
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
    for (std::size_t loop = 0; loop < parts_->hosts.size() * parts_->most_loops; ++loop)
      if (!parts_->hosts[loop / parts_->most_loops].paused)
        next = std::min(next, parts_->system.at(loop).next_deadline().value_or(end));
    parts_->advance(std::chrono::ceil<duration>(next - parts_->now));
  }
}

const std::vector<std::shared_ptr<wire>>& cluster::wires() const {
  return parts_->wires;
}

void cluster::set_reachable(std::size_t node, bool reachable) {
  parts_->hosts[node].reachable = reachable;
}

void cluster::set_muted(std::size_t node, std::uint8_t network, bool muted) {
  parts_->hosts[node].muted.at(network) = muted;
  for (const auto& line : parts_->wires)
    parts_->apply_network(*line);
}

void cluster::change_rail(std::size_t node, std::uint8_t network,
                          const std::function<void(rail&)>& change) {
  change(parts_->hosts[node].rails.at(network));
  for (const auto& line : parts_->wires)
    parts_->apply_network(*line);
  parts_->enter(node);
  if (auto& here = parts_->hosts[node]; parts_->fitted.rdma)
    here.context->set_rdma_unavailable(
        std::ranges::any_of(here.rails, &rail::rdma) ? "" : "its last device has gone");
  rt::tell(parts_->hosts[node].context->node, host_changed{});
}

void cluster::set_paused(std::size_t node, bool paused) {
  parts_->hosts[node].paused = paused;
  parts_->advance(node); // Its timers fire before it has looked at any descriptor.
  settle_actors(node);
}

void cluster::steer(std::size_t node, std::optional<link_mode> mode, const ip_address& address,
                    std::uint64_t id) {
  parts_->enter(node);
  rt::tell(parts_->hosts[node].context->node, steer_request{{mode, link_id{id}, address}});
}

void cluster::set_classes(std::size_t node, class_table classes) {
  auto& here = parts_->hosts[node];
  here.classes = std::move(classes);
  if (here.has_crashed)
    return;
  parts_->enter(node);
  auto settings = here.context->settings;
  settings.classes = here.classes;
  here.context->set_settings(settings);
  rt::tell(here.context->node, settings_changed{});
}

std::vector<peer_status> cluster::peers(std::size_t node) {
  std::vector<peer_status> found;
  const auto collector = rt::spawn<status_collector>(parts_->enter(node), std::ref(found));
  rt::tell(parts_->hosts[node].context->node, status_request{collector});
  settle_actors(node);
  parts_->enter(node);
  rt::tell(collector, retire{});
  settle_actors(node);
  return found;
}

void cluster::reboot(std::size_t node) {
  for (const auto& line : parts_->wires)
    for (const auto& end : line->ends)
      if (node_of(end.address) == node && !end.closed)
        line->severed = true;
  parts_->hosts[node].has_crashed = false;
  parts_->kill_all(node);
  for (const auto& each : parts_->hosts[node].sockets)
    each.kernel->dropped = true;
  parts_->boot(node);
}

void cluster::crash(std::size_t node) {
  parts_->hosts[node].has_crashed = true;
  parts_->kill_all(node);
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

journal::image cluster::journalled(std::size_t node) const {
  return journal::merge(*journal::read_all(parts_->hosts[node].journal_file.get()));
}

send_terms::time_point cluster::now() const {
  return parts_->now;
}

std::size_t cluster::count_actors(std::size_t node, std::string_view kind) {
  std::size_t sum = 0;
  for (std::size_t loop = 0; loop < parts_->most_loops; ++loop) {
    parts_->enter(node, loop);
    sum += parts_->system.count(kind);
  }
  return sum;
}

void cluster::kill_actor(std::size_t node, std::string_view kind, std::size_t index) {
  for (std::size_t loop = 0; loop < parts_->most_loops; ++loop) {
    parts_->enter(node, loop);
    if (index < parts_->system.count(kind))
      return parts_->system.kill(kind, index);
    index -= parts_->system.count(kind);
  }
}

std::uint64_t cluster::count(std::size_t node, counter which) const {
  std::uint64_t sum = 0;
  for (const auto& each : parts_->hosts[node].loops->all())
    sum += each.counters[which];
  return sum;
}

test::dice& cluster::dice() {
  return parts_->dice;
}

} // namespace rdsd::sim
