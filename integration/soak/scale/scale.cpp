#include "integration/bench/trials/trials.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/soak/parts.hpp"
#include "integration/soak/scale/hub.hpp"

#include <fmt/core.h>

#include <thread>

namespace rdsd::soak {
namespace {

constexpr double most_kib_per_peer = 64;
constexpr double most_kib_per_socket = 32;
constexpr double least_rate_percent = 80;
/// Growth that is linear gives 1, and quadratic growth `plan::size_step`. The rest allows for noise
/// and for caches, which hold less of a larger daemon.
constexpr double most_memory_growth = 1.1;
constexpr double most_time_growth = 2;

/// One hub, and all that is measured of it.
struct column {
  column(const std::vector<std::string>& flags, std::size_t peer_count, std::size_t socket_count)
      : it(flags), peers(peer_count), sockets(socket_count) {}

  hub it;
  std::size_t peers;
  std::size_t sockets;
  step_cost meeting;
  step_cost opening;
  step_cost use;
  step_cost closing;
  footprint idle;
  footprint after_status;
  footprint after_restart;
  double keepers_kib = 0;
  double idle_cpu_percent = 0;
  /// One entry per run.
  std::vector<double> status_ms;
  std::vector<double> sending_rate;
  std::vector<double> receiving_rate;
  std::vector<double> first_datagram_ms;
  std::vector<double> all_peers_ms;
  std::vector<double> restart_cpu_ms;
};

/// Alone, small and large.
using columns = std::deque<column>;

double in_ms(seconds time) {
  return 1e3 * time.count();
}

double each_of(double total, std::size_t count) {
  return total / static_cast<double>(count);
}

void fill(column& one, const std::vector<const harness::node*>& peers) {
  one.meeting = one.it.meet(std::span{peers}.first(one.peers));
  one.opening = one.it.open_sockets(one.sockets);
  one.use = one.it.use_sockets();
}

void watch_idle(const plan& chosen, columns& all) {
  // Sockets that have just been used are still to be measured for their user's account.
  std::this_thread::sleep_for(chosen.idle_time / 10);
  std::vector<std::chrono::nanoseconds> before;
  before.reserve(all.size());
  for (const auto& each : all)
    before.push_back(each.it.node().cpu_time());
  const auto start = clock::now();
  std::this_thread::sleep_for(chosen.idle_time);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].idle_cpu_percent =
        100 * (seconds{all[i].it.node().cpu_time() - before[i]} / (clock::now() - start));
    all[i].idle = all[i].it.holdings();
  }
}

/// The hubs take turns, also at going first, so that a machine whose speed drifts treats them
/// alike.
void in_turns(int runs, columns& all, const std::function<void(column&)>& measure) {
  for (std::size_t run = 0; std::cmp_less(run, runs); ++run)
    for (std::size_t turn = 0; turn < all.size(); ++turn)
      measure(all[(run + turn) % all.size()]);
}

void measure_hubs(const plan& chosen, columns& all) {
  watch_idle(chosen, all);
  in_turns(chosen.runs, all, [](column& one) {
    one.status_ms.push_back(in_ms(one.it.time_status()));
    one.after_status = one.it.holdings();
  });
  for (auto& each : all) {
    each.it.check_crowd();
    each.keepers_kib = each.it.keepers_kib();
  }

  print_progress("rates");
  in_turns(chosen.runs, all, [&](column& one) {
    const auto rate = [&](const harness::node& from, const harness::node& to) {
      return bench::try_between(from, to, {.duration = chosen.run_time})
          .at(bench::metrics::rate.key);
    };
    one.sending_rate.push_back(rate(one.it.node(), one.it.partner()));
    one.receiving_rate.push_back(rate(one.it.partner(), one.it.node()));
  });

  print_progress("restarts");
  in_turns(std::min(chosen.runs, 5), all, [](column& one) {
    const auto took = one.it.restart();
    one.first_datagram_ms.push_back(in_ms(took.first_datagram));
    one.all_peers_ms.push_back(in_ms(took.all_peers));
    one.restart_cpu_ms.push_back(in_ms(took.cpu));
    one.after_restart = one.it.holdings();
  });
  for (auto& each : all) {
    each.it.check_crowd();
    if (each.sockets != 0)
      each.closing = each.it.close_sockets();
  }
}

/// Fills a table and a scorecard, a row at a time.
class scale_report {
public:
  scale_report(const columns& all, std::string_view setting, scorecard& score)
      : all_(all), setting_(setting), score_(score) {
    auto& headings = rows_.emplace_back(std::vector<std::string>{"", "Alone"});
    for (const auto* each : {&all[1], &all[2]})
      headings.push_back(
          fmt::format("{} peers, {} sockets", count_text(each->peers), count_text(each->sockets)));
    add_memory();
    add_times();
    add_rates();
  }

  const bench::table& rows() const { return rows_; }

private:
  using figure = std::function<double(const column&)>;

  /// What the hub that is alone has nothing of is left blank.
  void add(const std::string& name, const figure& of, bool is_of_crowd = false) {
    auto& row = rows_.emplace_back(1, name);
    for (const auto& each : all_)
      row.push_back(is_of_crowd && each.peers == 0 ? "" : figure_text(of(each)));
  }

  std::string titled(std::string_view what) const { return fmt::format("{}, {}", what, setting_); }

  double growth_of(const figure& of) const { return of(all_[2]) / of(all_[1]) / plan::size_step; }

  void add_memory() {
    const auto add_limited = [this](const char* name, double most, const figure& of) {
      add(name, of, true);
      score_.at_most(titled(name), of(all_[2]), most);
    };
    const auto per_socket = [](const column& one, double footprint::* part) {
      return each_of(one.opening.growth.*part + one.use.growth.*part, one.sockets);
    };
    const figure resident = [](const column& one) { return one.idle.resident / 1024; };
    add("Resident when idle, MiB", resident);
    add("after status calls", [](const column& one) { return one.after_status.resident / 1024; });
    add("after a restart", [](const column& one) { return one.after_restart.resident / 1024; });
    add_limited("KiB per idle peer", most_kib_per_peer,
                [](const column& one) { return each_of(one.meeting.growth.resident, one.peers); });
    add_limited("KiB per idle socket, never used", most_kib_per_socket, [](const column& one) {
      return each_of(one.opening.growth.resident, one.sockets);
    });
    add_limited("KiB per idle socket, used once", most_kib_per_socket,
                [&](const column& one) { return per_socket(one, &footprint::resident); });
    add(
        "Page tables besides, KiB per socket",
        [&](const column& one) { return per_socket(one, &footprint::page_tables); }, true);
    add("Keepers besides, MiB", [](const column& one) { return one.keepers_kib / 1024; });
    score_.at_most(titled("Growth of memory (linear is 1)"),
                   growth_of([&](const column& one) { return resident(one) - resident(all_[0]); }),
                   most_memory_growth);
  }

  void add_times() {
    double steepest = 0;
    const auto add_time = [&](const char* name, bool is_of_crowd, const figure& of) {
      add(name, of, is_of_crowd);
      steepest = std::max(steepest, growth_of(of));
    };
    add_time("Idle CPU, % of a core", false,
             [](const column& one) { return one.idle_cpu_percent; });
    add_time("CPU to meet the peers, ms", true,
             [](const column& one) { return in_ms(one.meeting.cpu); });
    add_time("CPU to open the sockets, ms", true,
             [](const column& one) { return in_ms(one.opening.cpu); });
    add_time("CPU to use each once, ms", true,
             [](const column& one) { return in_ms(one.use.cpu); });
    add_time("CPU to close them, ms", true,
             [](const column& one) { return in_ms(one.closing.cpu); });
    add_time("A status call, ms", false,
             [](const column& one) { return median_of(one.status_ms); });
    add_time("A restart, until the first datagram, ms", false,
             [](const column& one) { return median_of(one.first_datagram_ms); });
    add_time("until all peers have answered, ms", false,
             [](const column& one) { return median_of(one.all_peers_ms); });
    add_time("its CPU until then, ms", false,
             [](const column& one) { return median_of(one.restart_cpu_ms); });
    score_.at_most(titled("Steepest growth of a time (linear is 1)"), steepest, most_time_growth);
  }

  void add_rates() {
    for (const auto& [role, runs] :
         {std::pair{"sending", &column::sending_rate}, {"receiving", &column::receiving_rate}}) {
      const figure rate = [of = runs](const column& one) { return median_of(one.*of) / 1e6; };
      add(fmt::format("A busy pair, {} 64 B, million/s", role), rate);
      score_.at_least(titled(fmt::format("A busy pair, {}, % of its rate alone", role)),
                      100 * rate(all_[2]) / rate(all_[0]), least_rate_percent);
    }
  }

  const columns& all_;
  std::string_view setting_;
  scorecard& score_;
  bench::table rows_;
};

void run_at_scale(const plan& chosen, bool with_key, scorecard& score) {
  const std::string_view setting = with_key ? "with a key" : "without a key";
  const harness::key_file key;
  const auto flags = with_key ? key.flags(chosen.daemon_flags) : chosen.daemon_flags;
  print_progress(fmt::format("scale: starting {} peers {}", chosen.peers, setting));
  std::deque<harness::node> crowd;
  std::vector<const harness::node*> peers;
  while (peers.size() < chosen.peers)
    peers.push_back(&crowd.emplace_back(harness::node_options{.flags = flags}));

  columns all;
  all.emplace_back(flags, 0, 0);
  for (const std::size_t divisor : {plan::size_step, std::size_t{1}})
    fill(all.emplace_back(flags, chosen.peers / divisor, chosen.sockets / divisor), peers);
  print_progress("idling");
  measure_hubs(chosen, all);
  if (with_key)
    bench::check_encryption(all.back().it.node());
  print_section(
      fmt::format("Scale {}", setting),
      fmt::format("Rates are medians of {} x {} s.", chosen.runs, chosen.run_time.count()),
      scale_report{all, setting, score}.rows());
}

} // namespace

void run_scale(const plan& chosen, scorecard& score) {
  run_at_scale(chosen, false, score);
  if (chosen.with_key)
    run_at_scale(chosen, true, score);
}

} // namespace rdsd::soak
