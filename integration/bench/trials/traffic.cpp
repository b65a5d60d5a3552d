// Runs in which workers exchange messages, while meters watch them and their daemons.
#include "integration/bench/trials/crew.hpp"
#include "integration/bench/trials/trials.hpp"
#include "integration/harness/key_file.hpp"

#include <algorithm>

namespace rdsd::bench {
namespace {

using nodes = std::vector<const harness::node*>;

/// Running totals, each under the key of the figure that it gives per message.
using gauges = std::vector<std::pair<const char*, std::function<double()>>>;

void add_counts(gauges& to, const processes& of, const metric& allocations, const metric& calls,
                const allocation_meter* meter) {
  if (system_call_meter::is_available())
    to.emplace_back(calls.key,
                    [it = std::make_shared<system_call_meter>(of)] { return it->count(); });
  if (meter != nullptr)
    to.emplace_back(allocations.key, [=] { return meter->count(of); });
}

gauges counts_of(const crew& workers, const nodes& daemons, const allocation_meter* meter) {
  gauges all;
  if (!daemons.empty()) {
    all.emplace_back(metrics::actor_messages.key, [daemons] {
      std::uint64_t sum = 0;
      for (const auto* each : daemons)
        sum += each->counter("actor_messages");
      return static_cast<double>(sum);
    });
    processes pids;
    for (const auto* each : daemons)
      pids.push_back(each->process().pid());
    add_counts(all, pids, metrics::daemon_allocations, metrics::daemon_calls, meter);
  }
  add_counts(all, workers.pids(), metrics::client_allocations, metrics::client_calls, meter);
  return all;
}

figures measure(const workload& work, crew workers, const nodes& daemons,
                const allocation_meter* meter) {
  // The workers, and then each node.
  std::vector<processes> groups{workers.pids()};
  for (const auto* each : daemons)
    groups.push_back(processes_of(*each));
  const gauges counts = work.counted ? counts_of(workers, daemons, meter) : gauges{};

  // The readings nest, so that asking for a status does not count as a daemon's allocations. Each
  // is therefore divided by the messages of its own span.
  std::vector<std::pair<double, double>> first;
  for (const auto& [key, read] : counts) {
    const double total = read();
    first.emplace_back(total, workers.received());
  }
  std::vector<double> cpu(groups.size());
  std::ranges::transform(groups, cpu.begin(), cpu_seconds);
  const auto start = clock::now();
  const double before = workers.received();

  workers.measure();

  const double messages = workers.received() - before;
  const double took = seconds{clock::now() - start}.count();
  figures measured{{metrics::rate.key, messages / took}};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const double used = cpu_seconds(groups[i]) - cpu[i];
    measured[metrics::cpu.key] += 1e6 * used / messages;
    if (i > 0)
      measured[metrics::daemon_cpu.key] =
          std::max(measured[metrics::daemon_cpu.key], 100 * used / took);
  }
  for (auto i = counts.size(); i-- > 0;) {
    const double total = counts[i].second();
    measured[counts[i].first] = (total - first[i].first) / (workers.received() - first[i].second);
  }

  if (const auto timed = workers.finish(); work.kind != traffic::stream)
    measured.insert({{metrics::p50.key, timed.p50},
                     {metrics::p99.key, timed.p99},
                     {metrics::p999.key, timed.p999}});
  return measured;
}

/// Empty unless the run counts allocations.
std::unique_ptr<allocation_meter> meter_for(const workload& work) {
  if (!work.counted)
    return nullptr;
  [[maybe_unused]] static const bool proven = (prove_meters(), true);
  return allocation_meter::is_available() ? std::make_unique<allocation_meter>() : nullptr;
}

harness::environment_changes merged(harness::environment_changes changes,
                                    const allocation_meter* meter) {
  // Whatever the user's shell has set, a side waits as it says or else by default.
  changes.try_emplace("RDSD_POLL_US", std::nullopt);
  if (meter != nullptr)
    changes.merge(meter->environment());
  return changes;
}

place place_on(const harness::node& home,
               harness::environment_changes environment = merged({}, nullptr)) {
  environment.merge(home.client_environment());
  return {to_string(home.at(0)), std::move(environment)};
}

} // namespace

void check_encryption(const harness::node& node) {
  const auto links = node.column("links", "security");
  if (links.empty() || links != std::vector<std::string>(links.size(), "encrypted"))
    throw std::runtime_error{"a daemon with a key has no link, or one that is not encrypted"};
}

processes processes_of(const harness::node& node) {
  auto all = node.keepers();
  all.push_back(node.process().pid());
  return all;
}

figures try_through_daemons(const workload& work, const setup& how) {
  const auto meter = meter_for(work);
  const harness::key_file key;
  const auto flags = how.has_key ? key.flags(how.daemon_flags) : how.daemon_flags;
  std::deque<harness::node> homes;
  nodes daemons;
  std::vector<place> places;
  while (places.size() < work.senders + work.receivers) {
    if (homes.empty() || !work.local)
      daemons.push_back(&homes.emplace_back(
          harness::node_options{.flags = flags, .environment = merged({}, meter.get())}));
    places.push_back(place_on(homes.back(), merged(how.client_environment, meter.get())));
  }
  auto measured = measure(work, {work, how.via, places}, daemons, meter.get());
  if (how.has_key)
    check_encryption(homes.front());
  for (auto& each : homes)
    each.stop();
  return measured;
}

figures try_direct(const workload& work, const setup& how) {
#ifndef NNG_RELEASE
  if (how.via == carrier::nng)
    throw unavailable{"not installed"};
#endif
  const auto meter = meter_for(work);
  const harness::scratch_folder folder;
  std::vector<place> places(work.senders + work.receivers);
  for (auto& each : places)
    each = {work.local ? (folder.path() / "ipc").string()
                       : to_string(endpoint{harness::fresh_loopback_address(), 0}),
            merged(how.client_environment, meter.get())};
  return measure(work, {work, how.via, places}, {}, meter.get());
}

figures try_between(const harness::node& near, const harness::node& far, const workload& work) {
  return measure(work, {work, carrier::rdsd, {place_on(near), place_on(far)}}, {}, nullptr);
}

} // namespace rdsd::bench
