#include "testing/core/world.hpp"

#include "actors/node/node_loops.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/runtime/system.hpp"
#include "actors/socket/client_line.hpp"
#include "api/channel/mapping.hpp"
#include "testing/core/adapters.hpp"
#include "transport/journal/file.hpp"
#include "transport/journal/shares.hpp"
#include "transport/security/keyring.hpp"

#include <deque>

namespace rdsd::sim {
namespace {

/// Later than any real uptime, since a loop's clock never goes back.
constexpr world::time_point virtual_start{std::chrono::hours{200'000}};

template <class Value>
Value value_or_throw(result<Value> got) {
  if (!got)
    throw std::system_error{got.error().code, std::generic_category(), got.error().text};
  return std::move(*got);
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

struct world::parts {
  struct host {
    std::unique_ptr<node_loops> loops;
    /// The first loop's.
    node_context* context = nullptr;
    unique_fd journal_file;
    /// What its keeper holds. One without a line has been dropped.
    std::vector<std::shared_ptr<held_socket>> sockets;
    /// Cookies whose doorbell has been rung.
    std::deque<std::uint64_t> rings;
    partition_table partitions;
    class_table classes;
    bool paused = false;
    bool has_crashed = false;
    std::size_t points_until_crash = 0;
  };

  parts(std::size_t node_count, std::uint64_t seed, std::size_t loops_per_node, equipment fittings)
      : fitted(fittings), dice(seed), most_loops(loops_per_node), system(node_count * most_loops),
        net(node_count, dice), hosts(node_count) {
    log::set_level(std::getenv("RDSD_SIM_LOG") == nullptr ? log::level::off : log::level::debug);
    advance(duration{});
    for (std::size_t node = 0; node < node_count; ++node) {
      for (std::uint8_t subnet = 0; subnet < fitted.rails; ++subnet)
        net.rails(node).push_back(
            {.address = address(node, subnet), .subnet_bits = 120, .rdma = fitted.rdma});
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
          ->set_poll_window(std::chrono::microseconds{fitted.is_plain ? 0 : dice.below(2) * 50});
    enter(node);
    auto& here = hosts[node];
    if (!here.journal_file)
      here.journal_file = value_or_throw(journal::create());
    here.has_crashed = false;
    here.points_until_crash = 0;
    node_settings settings;
    settings.keys =
        fitted.has_key ? value_or_throw(keyring::of(std::vector{cluster_key{1}})) : nullptr;
    settings.admission.needs_key = fitted.has_key;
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
    context->addresses = std::make_unique<two_addresses>(
        std::array{address(node, 0), address(node, 1)}, net.rails(node));
    forget_dropped(here);
    std::vector<open_request> survivors;
    survivors.reserve(here.sockets.size());
    for (const auto& each : here.sockets)
      survivors.push_back({each->memory, lend_line(here, each), each->memory->state().id});
    here.loops->start(std::move(survivors));
    system.step(0); // A daemon's other loops begin once the node actor has recovered.
    for (const auto& each : here.sockets)
      ask_to_bind(here, *each);
  }

  /// A daemon that lets go of a line drops the socket, unless it is dying.
  static std::shared_ptr<client_line> lend_line(const host& here,
                                                const std::shared_ptr<held_socket>& socket) {
    return {socket->line.get(), [&here, socket](client_line* /*lent*/) {
              if (!here.has_crashed)
                socket->line.reset();
            }};
  }

  static void forget_dropped(host& here) {
    std::erase_if(here.sockets, [](const auto& each) { return !each->line; });
  }

  static void ask_to_bind(const host& here, const held_socket& socket) {
    if (const auto& state = socket.memory->state(); socket.wanted && state.is_bound == 0)
      rt::tell(
          here.context->node,
          bind_request{.cookie = state.cookie, .where = *socket.wanted, .by = {socket.binder}});
  }

  void dial(node_context& context, transport_kind kind, dial_plan plan) {
    const auto line = net.lay(plan.greeting.from, plan.greeting.to);
    if (!fitted.is_plain)
      line->capacity = std::size_t{1} << (12 + dice.below(10U));
    line->transport = kind;
    spawn_stream_link(*context.home, context, std::make_unique<wire_stream>(line, 0),
                      std::move(plan));
  }

  bool connect(const std::shared_ptr<wire>& line) {
    auto& [dialer, acceptor] = line->ends;
    if (line->established || dialer.reset || dialer.held || dialer.muted || acceptor.muted)
      return false;
    const auto node = net.node_of(acceptor.address);
    if (!node || hosts[*node].has_crashed || !net.lets_dial(*line))
      return dialer.reset = true;
    acceptor.closed = false;
    enter(*node);
    auto& there = hosts[*node].context->for_peer(dialer.address);
    spawn_stream_link(*there.home, there, std::make_unique<wire_stream>(line, 1), std::nullopt);
    return line->established = true;
  }

  /// What a turn of the node's loop would find.
  void poll(std::size_t node) {
    enter(node);
    auto& here = hosts[node];
    if (here.paused)
      return;
    net.signal_ready(node);
    for (const auto& each : here.sockets)
      if (each->poll)
        each->poll();
    for (; !here.rings.empty(); here.rings.pop_front())
      rt::tell(here.context->node, doorbell{here.rings.front()});
    advance(node);
    forget_dropped(here);
    net.forget_closed();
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
  sim::dice dice;
  std::size_t most_loops;
  rt::system system;
  time_point now = virtual_start;
  sim::network net;
  std::vector<host> hosts;
};

world::world(std::size_t node_count, std::uint64_t seed, std::size_t most_loops, equipment fitted)
    : parts_(std::make_unique<parts>(node_count, seed, most_loops, fitted)) {}

world::~world() = default;

std::size_t world::size() const {
  return parts_->hosts.size();
}

node_context& world::enter(std::size_t node) {
  parts_->enter(node);
  return *parts_->hosts[node].context;
}

socket_id world::draw_socket_id(std::size_t node) {
  return socket_id{enter(node).draw()};
}

void world::add_socket(std::size_t node, held_socket socket) {
  auto& here = parts_->hosts[node];
  const auto added = here.sockets.emplace_back(std::make_shared<held_socket>(std::move(socket)));
  const auto& state = added->memory->state();
  rt::tell(enter(node).node, open_request{.memory = added->memory,
                                          .line = parts::lend_line(here, added),
                                          .socket = state.id,
                                          .cookie = state.cookie,
                                          .pid = added->pid,
                                          .user = added->user});
  parts::ask_to_bind(here, *added);
}

bool world::ring(std::size_t node, std::uint64_t cookie) {
  if (is_up(node))
    parts_->hosts[node].rings.push_back(cookie);
  return is_up(node);
}

void world::set_partitions(std::size_t node, const std::vector<std::string>& declarations) {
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

void world::step() {
  auto& dice = parts_->dice;
  const auto choice = dice.below(16);
  if (choice < 8) {
    parts_->run_actors(dice.below(size()), dice.magnitude(4));
  } else if (choice < 11) {
    parts_->poll(dice.below(size()));
  } else if (choice == 11) {
    parts_->advance(duration{dice.magnitude(12)});
  } else if (!wires().empty()) {
    if (const auto line = dice.pick(wires()); !parts_->connect(line))
      line->carry(dice.below(2U), dice.magnitude(dice.one_in(4) ? 8 : 22));
  }
}

bool world::settle() {
  for (bool any = false;; any = true) {
    bool busy = false;
    for (const auto& line : std::vector{wires()})
      for (std::size_t side = 0; side < 2; ++side)
        busy = parts_->connect(line) || parts_->net.carry(*line, side, now()) || busy;
    for (std::size_t node = 0; node < size(); ++node) {
      parts_->poll(node);
      busy = parts_->run_actors(node, SIZE_MAX) || busy;
    }
    if (!busy)
      return any;
  }
}

void world::poll(std::size_t node) {
  parts_->poll(node);
}

bool world::settle_actors(std::size_t node) {
  return parts_->run_actors(node, SIZE_MAX);
}

void world::run_one_actor(std::size_t node) {
  parts_->run_actors(node, 1);
}

void world::run_for(duration span) {
  for (const auto end = parts_->now + span;;) {
    settle();
    if (parts_->now >= end)
      return;
    skip_towards(end);
  }
}

void world::skip_towards(time_point end) {
  auto next = std::min(end, parts_->net.next_landing().value_or(end));
  for (std::size_t loop = 0; loop < size() * parts_->most_loops; ++loop)
    if (!is_paused(loop / parts_->most_loops))
      next = std::min(next, parts_->system.at(loop).next_deadline().value_or(end));
  parts_->advance(std::chrono::ceil<duration>(next - now()));
}

sim::network& world::network() {
  return parts_->net;
}

const std::vector<std::shared_ptr<wire>>& world::wires() const {
  return parts_->net.wires();
}

void world::change_rail(std::size_t node, std::uint8_t subnet,
                        const std::function<void(rail&)>& change) {
  auto& rails = parts_->net.rails(node);
  change(rails.at(subnet));
  parts_->net.mute_wires();
  auto& context = enter(node);
  if (parts_->fitted.rdma)
    context.set_rdma_unavailable(
        std::ranges::any_of(rails, &rail::rdma) ? "" : "its last device has gone");
  rt::tell(context.node, host_changed{});
}

bool world::is_paused(std::size_t node) const {
  return parts_->hosts[node].paused;
}

void world::set_paused(std::size_t node, bool paused) {
  parts_->hosts[node].paused = paused;
  parts_->advance(node); // Its timers fire before it has looked at any descriptor.
  settle_actors(node);
}

void world::steer(std::size_t node, std::optional<link_mode> mode, const ip_address& address,
                  std::uint64_t id) {
  parts_->enter(node);
  rt::tell(parts_->hosts[node].context->node, steer_request{{mode, link_id{id}, address}});
}

void world::set_classes(std::size_t node, class_table classes) {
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

std::vector<peer_status> world::peers(std::size_t node) {
  std::vector<peer_status> found;
  const auto collector = rt::spawn<status_collector>(parts_->enter(node), std::ref(found));
  rt::tell(parts_->hosts[node].context->node, status_request{collector});
  settle_actors(node);
  parts_->enter(node);
  rt::tell(collector, retire{});
  settle_actors(node);
  return found;
}

void world::power_off(std::size_t node) {
  parts_->net.set_powered(node, false);
  crash(node);
  auto& here = parts_->hosts[node];
  for (const auto& each : std::exchange(here.sockets, {}))
    each->line.reset();
  here.journal_file.reset();
}

void world::reboot(std::size_t node) {
  power_off(node);
  restart(node);
}

void world::crash(std::size_t node) {
  parts_->hosts[node].has_crashed = true;
  parts_->kill_all(node);
}

void world::crash_at_journal(std::size_t node, std::size_t points) {
  parts_->hosts[node].points_until_crash = points;
}

bool world::is_up(std::size_t node) const {
  return !parts_->hosts[node].has_crashed;
}

void world::restart(std::size_t node) {
  parts_->hosts[node].points_until_crash = 0;
  if (is_up(node))
    return;
  parts_->net.set_powered(node, true);
  parts_->boot(node);
}

journal::image world::journalled(std::size_t node) const {
  return journal::merge(*journal::read_all(parts_->hosts[node].journal_file.get()));
}

world::time_point world::now() const {
  return parts_->now;
}

std::size_t world::count_actors(std::size_t node, std::string_view kind) {
  std::size_t sum = 0;
  for (std::size_t loop = 0; loop < parts_->most_loops; ++loop) {
    parts_->enter(node, loop);
    sum += parts_->system.count(kind);
  }
  return sum;
}

void world::kill_actor(std::size_t node, std::string_view kind, std::size_t index) {
  for (std::size_t loop = 0; loop < parts_->most_loops; ++loop) {
    parts_->enter(node, loop);
    if (index < parts_->system.count(kind))
      return parts_->system.kill(kind, index);
    index -= parts_->system.count(kind);
  }
}

std::uint64_t world::count(std::size_t node, counter which) const {
  std::uint64_t sum = 0;
  for (const auto& each : parts_->hosts[node].loops->all())
    sum += each.counters[which];
  return sum;
}

sim::dice& world::dice() {
  return parts_->dice;
}

} // namespace rdsd::sim
