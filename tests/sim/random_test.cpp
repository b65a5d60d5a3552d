// Random traffic under random faults. Then the network heals, and every datagram must have exactly
// one true outcome.
#include "tests/sim/cluster.hpp"
#include "tests/sim/ledger.hpp"

#include <bitset>

namespace rdsd::sim {
namespace {

using namespace std::chrono_literals;

struct faults {
  bool cancels = false;
  bool closes = false;
  bool reboots = false;
  bool crashes = false;
  /// Deadlines, and flows that stop at a failure.
  bool terms = false;
  /// Rails that go dead one way or both, lose carrier, or are drained or disabled; paused daemons.
  bool rails = false;
  /// The kinds of actor that may fail.
  std::vector<std::string_view> victims;
  /// Sockets in two partitions, and reloads that lower, withdraw and restore a grant.
  bool partitions = false;
  /// Sockets choose classes, and each node has a table of its own, which changes.
  bool classes = false;
};

class simulation {
public:
  static constexpr std::size_t node_count = 3;
  static constexpr std::uint16_t first_port = 4000;
  static constexpr std::uint16_t ports_per_node = 3;
  static constexpr std::uint16_t unbound_port = first_port + ports_per_node;
  static constexpr std::uint16_t regraded_port = first_port + 2;

  simulation(std::uint64_t seed, faults allowed)
      : allowed_(std::move(allowed)), fitted_{2, seed % 4 == 0, {}, seed % 3 == 0},
        net_(node_count, seed, 3, fitted_), dice_(net_.dice()) {
    grant_all();
    for (std::size_t node = 0; node < node_count && allowed_.classes; ++node)
      change_classes(node);
    for (std::size_t node = 0; node < node_count; ++node)
      for (std::uint16_t port = first_port; port < unbound_port; ++port)
        reopen(seats_.emplace_back(node, port, port == first_port));
    net_.settle();
  }

  void run() {
    const auto calm = static_cast<unsigned>(40 * dice_.magnitude(5));
    for (int turn = 0; turn < 4000 && !testing::Test::HasFailure(); ++turn) {
      for (auto steps = dice_.magnitude(4); steps > 0; --steps)
        net_.step();
      book_.set_time(net_.now());
      act(dice_.pick(seats_));
      if (allowed_.crashes && dice_.one_in(calm / 4))
        crash_or_restart(dice_.below(node_count));
      if (dice_.one_in(calm))
        break_something();
      if (allowed_.rails && dice_.one_in(calm / 2))
        disturb_rail(dice_.below(node_count), dice_.below<std::uint8_t>(2));
      if (allowed_.partitions && dice_.one_in(calm))
        grant(dice_.below(node_count), std::array{"full", "limited", "none"}.at(dice_.below(3U)));
      if (allowed_.classes && dice_.one_in(calm))
        change_classes(dice_.below(node_count));
      note_absences();
    }
    heal();
    // All must flow again, between any two sockets that may talk.
    auto acknowledged = book_.count(outcome::acknowledged);
    for (const auto& from : seats_)
      for (const auto& to : seats_) {
        book_.resume(*from.socket, to.reached_at(0));
        EXPECT_EQ(book_.send(*from.socket, to.reached_at(0), 8), channel::admission::accepted);
        acknowledged += &from == &to || may_talk(member_at(from), member_at(to)) ? 1 : 0;
      }
    note_absences();
    drain();
    EXPECT_EQ(book_.count(outcome::acknowledged), acknowledged);
    book_.audit();
    check_idle();
  }

  const ledger& book() const { return book_; }
  std::uint64_t total(counter which) const {
    std::uint64_t sum = 0;
    for (std::size_t node = 0; node < node_count; ++node)
      sum += net_.count(node, which);
    return sum;
  }

private:
  /// A port, and the socket that should hold it.
  struct seat {
    std::size_t node;
    std::uint16_t port;
    bool wildcard;
    client* socket = nullptr;
    bool reads = true;

    bool is_held() const {
      return socket->is_bound() && !socket->kernel()->closed && !socket->kernel()->dropped;
    }
    endpoint reached_at(std::uint8_t network) const {
      return {cluster::address(node, wildcard ? network : 0), port};
    }
  };

  /// With all grants in force. A socket's user has the number of its port.
  membership member_at(const seat& place) const {
    if (!allowed_.partitions || (place.port == regraded_port && place.node == 0))
      return {};
    return {7, place.port == first_port + 1};
  }

  void grant(std::size_t node, const std::string& level) {
    const auto regraded = std::to_string(regraded_port) + "=" + level;
    net_.set_partitions(node, {"red:7 * " + regraded, "default * " + regraded});
  }

  void grant_all() {
    if (!allowed_.partitions)
      return;
    for (std::size_t node = 0; node < node_count; ++node)
      grant(node, "full");
    net_.settle();
    for (const auto& place : seats_)
      if (!place.socket->is_bound()) // It was denied.
        place.socket->close();
  }

  void reopen(seat& place) {
    const auto member = member_at(place);
    const applicant by{
        {place.port}, std::to_string(member.partition()) + (member.is_limited() ? "=limited" : "")};
    const auto address = place.reached_at(0).address;
    place.socket =
        &net_.open(place.node, {place.wildcard ? address.wildcard() : address, place.port}, by);
    place.socket->state().linger_seconds = 1'000'000;
    if (allowed_.classes)
      place.socket->state().chosen_class = dice_.below<std::uint8_t>(4);
    resize(*place.socket);
    everyone_.push_back(place.socket);
    homes_[place.socket] = place.node;
  }

  void resize(client& socket) {
    socket.set_buffers(4096U << dice_.below(10U), 4096U << dice_.below(8U));
  }

  endpoint any_destination() {
    auto where = dice_.pick(seats_).reached_at(dice_.below<std::uint8_t>(2));
    if (dice_.one_in(12))
      where.port = unbound_port;
    return where;
  }

  void act(seat& place) {
    auto& socket = *place.socket;
    if (socket.kernel()->closed || socket.kernel()->dropped) {
      if (dice_.one_in(4) && net_.is_up(place.node))
        reopen(place);
      return;
    }
    if (!socket.is_bound())
      return;
    const auto choice = dice_.below(100);
    if (choice < 45) {
      const auto to = any_destination();
      const unsigned bits = dice_.one_in(40) ? 19 : 13;
      send_terms terms{.stops_flow = allowed_.terms && place.port != first_port + 1};
      if (dice_.one_in(2))
        book_.resume(socket, to);
      for (auto burst = dice_.magnitude(4); burst > 0; --burst) {
        if (allowed_.terms && dice_.one_in(8))
          terms.deadline = net_.now() + std::chrono::milliseconds{dice_.magnitude(12)};
        book_.send(socket, to, dice_.magnitude(bits), terms);
      }
    } else if (choice < 75) {
      for (auto count = dice_.magnitude(7); place.reads && count > 0 && book_.receive(socket);)
        --count;
    } else if (choice < 90) {
      for (auto count = dice_.magnitude(5); count > 0 && book_.take_event(socket);)
        --count;
    } else if (choice < 92) {
      place.reads = dice_.one_in(2);
    } else if (choice < 94) {
      socket.sending().flush({});
    } else if (choice < 95) {
      resize(socket);
    } else if (choice < 99 && allowed_.cancels) {
      cancel(socket, any_destination());
    } else if (choice == 99 && allowed_.closes) {
      socket.close();
    }
  }

  void cancel(client& socket, const endpoint& to) {
    for (const auto ending : {outcome::refused_cancelled, outcome::in_doubt_cancelled})
      book_.excuse(ending,
                   [&](auto& from, auto& where) { return &from == &socket && where == to; });
    socket.sending().cancel(to);
  }

  void break_something() {
    const auto node = dice_.below(node_count);
    const auto choice = dice_.below(16);
    const auto line = net_.wires().empty() ? std::make_shared<wire>() : dice_.pick(net_.wires());
    if (choice < 5) {
      line->cut();
    } else if (choice < 8) { // Only one end finds out.
      line->severed = line->ends.at(dice_.below(2U)).reset = true;
    } else if (choice < 10) {
      line->ends.at(dice_.below(2U)).held ^= true;
    } else if (choice < 12) {
      net_.set_reachable(node, !dice_.one_in(3));
    } else if (choice == 12) {
      net_.run_for(std::chrono::milliseconds{dice_.magnitude(12)});
    } else if (choice == 13 && allowed_.reboots) {
      lost_state_.insert(cluster::address(node).bytes[15]);
      net_.reboot(node);
      write_off_lingerers(node);
    } else if (!allowed_.victims.empty()) {
      kill(node, dice_.pick(allowed_.victims));
    }
  }

  void disturb_rail(std::size_t node, std::uint8_t network) {
    const auto choice = dice_.below(8);
    if (choice < 3) {
      net_.set_muted(node, network, dice_.one_in(3));
    } else if (choice == 3) {
      net_.change_rail(node, network, [this](rail& each) { each.up = !dice_.one_in(3); });
    } else if (choice == 4) {
      const auto mode = dice_.one_in(2)   ? link_mode::enabled
                        : dice_.one_in(2) ? link_mode::drained
                                          : link_mode::disabled;
      net_.steer(node, mode, cluster::address(node, network));
    } else {
      net_.set_paused(node, choice == 5);
      net_.run_for(std::chrono::milliseconds{dice_.magnitude(10)});
      net_.set_paused(node, false);
    }
  }

  void change_classes(std::size_t node) {
    class_table table{{}, dice_.magnitude(22) - 1, 1 + dice_.below(100U)};
    for (std::uint8_t tos = 0; tos < 4; ++tos)
      if (!dice_.one_in(3))
        table.rules.push_back({.tos = tos,
                               .weight = 1 + dice_.below(8U),
                               .is_priority = dice_.one_in(3),
                               .reserved_bytes = 16384U << dice_.below(6U),
                               .bits_per_second = dice_.one_in(3) ? 100'000'000U : 0,
                               .dscp = dice_.below<std::uint8_t>(3),
                               .is_for_everybody = true});
    net_.set_classes(node, dice_.one_in(6) ? class_table{} : table);
  }

  void crash_or_restart(std::size_t node) {
    if (!net_.is_up(node) || dice_.one_in(2))
      net_.restart(node);
    // A daemon that has just started may die again while it recovers.
    if (dice_.one_in(8))
      net_.crash(node);
    else if (dice_.one_in(3))
      net_.crash_at_journal(node, dice_.magnitude(6));
  }

  void kill(std::size_t node, std::string_view kind) {
    if (const auto count = net_.count_actors(node, kind); count != 0)
      net_.kill_actor(node, kind, dice_.below(count));
    if (kind == "socket")
      write_off_lingerers(node);
    if (kind == "connection") {
      lost_state_.insert(cluster::address(node).bytes[15]);
      connections_failed_ = true;
    }
  }

  /// From outside, a closed socket that has failed looks like one that lingers.
  void write_off_lingerers(std::size_t node) {
    net_.settle_actors(node);
    for (const auto* each : everyone_)
      if (each->kernel()->closed && homes_.at(each) == node)
        book_.write_off(*each);
  }

  /// Called after every change, so that no excuse is missed.
  void note_absences() {
    std::bitset<node_count * ports_per_node> held;
    for (std::size_t i = 0; i < seats_.size(); ++i)
      held[i] = seats_[i].is_held();
    book_.excuse(outcome::refused_no_socket, [&](auto& /*from*/, const endpoint& to) {
      return to.port == unbound_port ||
             !held[(to.address.bytes[15] - 1U) * ports_per_node + to.port - first_port];
    });
    if (allowed_.partitions)
      book_.excuse(outcome::refused_partition, [](const client& from, const endpoint& to) {
        const auto port = from.name().port;
        return port == regraded_port || to.port == regraded_port ||
               (port == first_port + 1 && to.port == port);
      });
    if (!lost_state_.empty())
      book_.excuse(outcome::in_doubt_peer_restarted, [this](auto& /*from*/, const endpoint& to) {
        return lost_state_.contains(to.address.bytes[15]);
      });
    if (connections_failed_)
      book_.excuse(outcome::in_doubt_node_fault, [](auto&... /*any*/) { return true; });
    // A socket that the node has dropped, though it was not closed, has failed or lost its node.
    for (const auto* each : everyone_)
      if (each->kernel()->dropped && !each->kernel()->closed && doomed_.insert(each).second)
        book_.write_off(*each);
  }

  void heal() {
    for (std::size_t node = 0; node < node_count; ++node) {
      net_.set_reachable(node, true);
      net_.restart(node);
      for (const std::uint8_t network : {std::uint8_t{0}, std::uint8_t{1}}) {
        net_.set_muted(node, network, false);
        net_.change_rail(node, network, [](rail& each) { each.up = true; });
        net_.steer(node, link_mode::enabled, cluster::address(node, network));
      }
    }
    for (const auto& line : net_.wires())
      line->ends[0].held = line->ends[1].held = false;
    net_.settle();
    grant_all();
    note_absences();
    for (auto& place : seats_)
      if (!place.is_held())
        reopen(place);
    drain();
    // A peer that lost its state may not have been missed yet.
    for (const auto& from : seats_)
      for (const auto& to : seats_)
        for (const std::uint8_t network : {std::uint8_t{0}, std::uint8_t{1}})
          book_.send(*from.socket, to.reached_at(network), 8);
    note_absences();
    drain();
  }

  void drain() {
    // Time passes only while nothing else helps: this bounds how long recovery may take.
    for (int idle_rounds = 0; idle_rounds < 100 && !testing::Test::HasFailure();) {
      net_.run_for(1ms);
      book_.set_time(net_.now());
      bool progress = false;
      for (auto* each : everyone_)
        while (book_.receive(*each) || book_.take_event(*each))
          progress = true;
      if (!progress && book_.is_settled())
        break;
      if (!progress) {
        net_.run_for(100ms);
        ++idle_rounds;
      }
    }
    book_.audit();
  }

  void check_idle() {
    for (std::size_t node = 0; node < node_count && allowed_.classes; ++node)
      net_.set_classes(node, {}); // Marked links must go with their classes.
    net_.run_for(60s);            // Dead standby links are found, and damping ends.
    const auto acks = total(counter::bare_acks_sent);
    net_.run_for(60s);
    EXPECT_EQ(total(counter::bare_acks_sent), acks) << "idle nodes keep talking";
    const auto moves = total(counter::connections_moved) + total(counter::failovers);
    net_.run_for(60s);
    EXPECT_EQ(total(counter::connections_moved) + total(counter::failovers), moves);
    EXPECT_EQ(net_.wires().size(), node_count * (node_count - 1) * (fitted_.rdma ? 2 : 1))
        << "one link for each pair of nodes, rail and transport";
    for (std::size_t node = 0; node < node_count; ++node)
      for (const auto& peer : net_.peers(node))
        EXPECT_EQ(peer.level, redundancy::symmetric);
    EXPECT_EQ(total(counter::malformed_frames), 0U);
    EXPECT_EQ(total(counter::corrupt_channels), 0U);
    for (const auto& place : seats_) {
      EXPECT_FALSE(place.socket->polls_readable());
      place.socket->events();
      EXPECT_EQ(place.socket->count_tokens(channel::token_kind::events), 0U);
      EXPECT_TRUE(place.socket->polls_writable());
      EXPECT_EQ(place.socket->state().send.backlog(), 0U);
      EXPECT_EQ(net_.count_actors(place.node, "socket"), ports_per_node);
      EXPECT_EQ(net_.count_actors(place.node, "link group"), node_count - 1);
    }
  }

  faults allowed_;
  equipment fitted_;
  cluster net_;
  test::dice& dice_;
  ledger book_;
  std::vector<seat> seats_;
  std::vector<client*> everyone_;
  std::map<const client*, std::size_t> homes_;
  std::set<const client*> doomed_;
  /// The last address bytes of nodes that have lost state.
  std::set<std::uint8_t> lost_state_;
  bool connections_failed_ = false;
};

/// Also checks that the seeds, taken together, reach the situations that they are meant to.
void simulate(const faults& allowed, std::initializer_list<outcome> endings,
              std::initializer_list<counter> happenings) {
  std::map<outcome, std::size_t> ended;
  std::map<counter, std::uint64_t> happened;
  test::for_each_seed(16, [&](std::uint64_t seed) {
    simulation one{seed, allowed};
    one.run();
    for (const auto each : endings)
      ended[each] += one.book().count(each);
    for (const auto each : happenings)
      happened[each] += one.total(each);
  });
  if (testing::Test::HasFailure() || std::getenv("RDSD_SEED") != nullptr)
    return;
  for (const auto& [ending, count] : ended)
    EXPECT_GT(count, 0U) << to_string(ending);
  for (const auto& [which, count] : happened)
    EXPECT_GT(count, 0U) << counter_names.at(static_cast<std::size_t>(which));
}

TEST(simulation, broken_links_and_full_receivers_leave_nothing_in_doubt) {
  simulate({}, {outcome::acknowledged, outcome::refused_no_socket},
           {counter::datagrams_resent, counter::refusals_busy, counter::ports_congested,
            counter::links_rejected, counter::acks_piggybacked});
}

TEST(simulation, rails_that_fail_flap_and_are_drained_leave_nothing_in_doubt) {
  simulate({.rails = true}, {outcome::acknowledged},
           {counter::failovers, counter::connections_moved, counter::links_silent});
}

TEST(simulation, closes_and_cancels) {
  simulate({.cancels = true, .closes = true},
           {outcome::refused_cancelled, outcome::in_doubt_cancelled},
           {counter::datagrams_unread_at_close});
}

TEST(simulation, failing_links_groups_and_ack_machines_cost_no_datagram) {
  simulate({.closes = true, .victims = {"link", "link group", "ack machine"}}, {},
           {counter::actor_failures});
}

TEST(simulation, failing_connections_and_sockets_leave_only_true_outcomes) {
  simulate({.cancels = true, .closes = true, .victims = {"connection", "socket"}},
           {outcome::in_doubt_node_fault, outcome::in_doubt_peer_restarted}, {});
}

TEST(simulation, daemons_that_crash_between_any_two_journal_writes_leave_nothing_in_doubt) {
  simulate({.closes = true, .crashes = true}, {outcome::acknowledged, outcome::refused_no_socket},
           {counter::duplicates_dropped});
}

TEST(simulation, deadlines_and_stopping_flows) {
  simulate({.cancels = true, .closes = true, .terms = true},
           {outcome::refused_deadline, outcome::in_doubt_deadline, outcome::refused_flow_stopped,
            outcome::in_doubt_flow_stopped},
           {});
}

TEST(simulation, partitions_hold_through_reloads_crashes_and_stopping_flows) {
  simulate({.cancels = true, .closes = true, .crashes = true, .terms = true, .partitions = true},
           {outcome::acknowledged, outcome::refused_partition, outcome::refused_flow_stopped},
           {counter::refusals_partition, counter::memberships_changed});
}

TEST(simulation, everything_at_once) {
  simulate({true,
            true,
            true,
            true,
            true,
            true,
            {"link", "link group", "ack machine", "connection", "socket"}},
           {}, {});
}

TEST(simulation, classes_that_differ_and_change_leave_nothing_in_doubt) {
  simulate({.closes = true,
            .crashes = true,
            .rails = true,
            .victims = {"link", "link group"},
            .classes = true},
           {outcome::acknowledged}, {counter::connections_moved, counter::datagrams_resent});
}

TEST(simulation, flows_that_change_class_keep_their_order_through_cancels_and_deadlines) {
  simulate({.cancels = true, .terms = true, .classes = true}, {outcome::in_doubt_cancelled}, {});
}

TEST(simulation, rebooting_nodes) {
  simulate({.cancels = true, .closes = true, .reboots = true}, {outcome::in_doubt_peer_restarted},
           {counter::peer_restarts});
}

} // namespace
} // namespace rdsd::sim
