#include "integration/bench/cases.hpp"

#include <fmt/core.h>

namespace rdsd::bench {
namespace {

using namespace metrics;
using enum relation;

struct known_sides {
  side rdsd{"rdsd", "rdsd", try_through_daemons};
  side batch{"rdsd-batch", "rdsd, batch calls", try_through_daemons, {carrier::rdsd_batch}};
  side zero_copy{
      "rdsd-zero-copy", "rdsd, zero-copy calls", try_through_daemons, {carrier::rdsd_zero_copy}};
  side keyed{"rdsd", "rdsd with a key", try_through_daemons, {.has_key = true}};
  side keyless{"rdsd-no-key", "rdsd without a key", try_through_daemons};
  side library{"library", "the library", try_through_daemons};
  side shim{"rdsd", "the shim", try_through_daemons, {carrier::rdsd_shim}};
  side shim_buffered{"rdsd-buffered",
                     "the shim, 4 MiB buffers",
                     try_through_daemons,
                     {carrier::rdsd_shim_buffered}};
  side busy{"rdsd-busy",
            "rdsd, busy polling",
            try_through_daemons,
            {carrier::rdsd, {"--busy-poll"}, {{"RDSD_POLL_US", "forever"}}}};
  side threads{
      "rdsd-threads", "rdsd, 2 threads", try_through_daemons, {carrier::rdsd, {"--threads", "2"}}};
  side driven{"rdsd", "rdsd", try_direct, {carrier::embedded_driven}};
  side driven_sleeping{
      "rdsd", "rdsd", try_direct, {carrier::embedded_driven, {}, {{"RDSD_POLL_US", "0"}}}};
  side on_thread{"rdsd", "rdsd", try_direct, {carrier::embedded_thread}};
  side zeromq{"zeromq", "ZeroMQ", try_direct, {carrier::zeromq}};
  side nng{"nng", "nng", try_direct, {carrier::nng}};
  side ucx{"ucx", "UCX, spinning", try_ucx};
  side tcp{"tcp", "bare TCP", try_direct, {carrier::tcp}};
  side tcp_polling{"tcp-polling", "bare TCP, polling", try_direct, {carrier::tcp_polling}};
  side tcp_epoll{"tcp-epoll", "bare TCP, in epoll", try_direct, {carrier::tcp_epoll}};
  side tcp_epoll_polling{
      "tcp-epoll-polling", "bare TCP, polling epoll", try_direct, {carrier::tcp_epoll_polling}};
  side tcp_thread{"tcp-thread", "bare TCP, on a thread", try_direct, {carrier::tcp_thread}};
};

std::vector<bench_case> speed_cases(const known_sides& s) {
  return {{"64B",
           "Two nodes, 64 B rate",
           {},
           {s.rdsd, s.batch, s.busy, s.threads, s.zeromq, s.nng, s.ucx, s.tcp},
           {rate, cpu},
           "zeromq",
           {{rate, at_least, 3}}},
          {"64B-key",
           "Two nodes, 64 B rate over TLS",
           {},
           {s.keyed, s.keyless, s.zeromq},
           {rate, cpu},
           "zeromq",
           {{rate, at_least, 1}}},
          {"shim",
           "Two nodes, 64 B rate through the shim",
           {},
           {s.shim, s.shim_buffered, s.library},
           {rate, cpu},
           "library",
           {{rate, at_least, 0.8}}},
          {"1KiB",
           "Two nodes, 1 KiB rate",
           {.message_bytes = 1024},
           {s.rdsd, s.batch, s.zeromq, s.nng, s.ucx, s.tcp},
           {rate, cpu},
           "zeromq",
           {{rate, at_least, 2.5}}},
          {"64KiB",
           "Two nodes, 64 KiB rate",
           {.message_bytes = 65536},
           {s.rdsd, s.zero_copy, s.zeromq, s.nng, s.ucx, s.tcp},
           {large_rate, cpu},
           "zeromq",
           {{large_rate, at_least, 1.5}}},
          {"round-trip",
           "Two nodes, 64 B round trip",
           {.kind = traffic::round_trip},
           {s.rdsd, s.busy, s.threads, s.zeromq, s.nng, s.ucx, s.tcp, s.tcp_polling},
           {p50, p99, cpu},
           "zeromq",
           {{p50, at_most, 0.6}, {p99, at_most, 0.8}}},
          {"local-64B",
           "One node, 64 B rate",
           {.local = true},
           {s.rdsd, s.batch, s.zeromq, s.nng, s.ucx},
           {rate, cpu},
           "zeromq",
           {{rate, at_least, 4}}},
          {"local-round-trip",
           "One node, 64 B round trip",
           {.kind = traffic::round_trip, .local = true},
           {s.rdsd, s.busy, s.zeromq, s.nng, s.ucx},
           {p50, p99, cpu},
           "zeromq",
           {{p50, at_most, 0.3}}},
          {"embedded-driven",
           "Embedded nodes driven by their callers, 64 B round trip",
           {.kind = traffic::round_trip},
           {s.driven, s.tcp_epoll_polling, s.tcp_polling},
           {p50, p99, cpu},
           "tcp-epoll-polling",
           {{p50, at_most, 1.3}}},
          {"embedded-sleeping",
           "Embedded nodes, driven, never polling, 64 B round trip",
           {.kind = traffic::round_trip},
           {s.driven_sleeping, s.tcp_epoll, s.tcp},
           {p50, p99, cpu},
           "tcp-epoll",
           {{p50, at_most, 1.3}}},
          {"embedded-thread",
           "Embedded nodes on their own threads, 64 B round trip",
           {.kind = traffic::round_trip},
           {s.on_thread, s.tcp_thread, s.tcp_polling},
           {p50, p99, cpu},
           "tcp-thread",
           {{p50, at_most, 1.3}}},
          {"paced",
           "Two nodes, one-way delay of 64 B at 100,000 a second",
           {.kind = traffic::paced, .messages_per_second = 100'000},
           {s.rdsd, s.zeromq, s.tcp},
           {p50, p99, p999},
           "zeromq"},
          {"fan-in",
           "16 senders into one receiver, 64 B rate",
           {.senders = 16},
           {s.rdsd, s.threads, s.zeromq},
           {rate, cpu},
           "zeromq"},
          {"fan-out",
           "One sender to 64 peers, 64 B rate",
           {.receivers = 64},
           {s.rdsd, s.threads, s.zeromq},
           {rate, cpu},
           "zeromq"}};
}

std::vector<bench_case> cost_cases(const known_sides& s) {
  const std::vector counts{rate,         client_allocations, daemon_allocations,
                           client_calls, daemon_calls,       actor_messages};
  return {{"counts",
           "Two nodes, counts per datagram of 64 B",
           {.counted = true},
           {s.rdsd, s.zeromq},
           counts},
          {"local-counts",
           "One node, counts per datagram of 64 B",
           {.local = true, .counted = true},
           {s.rdsd},
           counts},
          {.name = "idle",
           .title = "Idle, with 100 peers and 100 sockets",
           .sides = {{"rdsd", "rdsd", try_idle}},
           .shown = {daemon_cpu},
           .targets = {{daemon_cpu, under, 0.5}},
           .length = 4},
          {.name = "trickle",
           .title = "100 datagrams a second",
           .work = {.kind = traffic::paced, .messages_per_second = 100},
           .sides = {s.rdsd},
           .shown = {daemon_cpu},
           .targets = {{daemon_cpu, under, 3}},
           .length = 2}};
}

std::vector<bench_case> class_cases() {
  std::vector<std::string> weights;
  for (const auto& each : weighted_flows)
    weights.insert(weights.end(),
                   {"--class", fmt::format("c{0} tos={0} weight={1}", each.tos, each.weight)});
  const std::vector<std::string> priority{"--class",
                                          fmt::format("urgent tos={} priority", pinging_tos)};
  const auto sides_for = [](trial* run, const std::vector<std::string>& flags) {
    return std::vector<side>{
        {"rdsd", "rdsd with classes", run, {.daemon_flags = flags}},
        {"rdsd-key", "the same over TLS", run, {.daemon_flags = flags, .has_key = true}},
        {"rdsd-no-classes", "rdsd without classes", run}};
  };
  return {{.name = "class-shares",
           .title = "Three classes with weights 1, 2 and 5 fill a slow link",
           .sides = sides_for(try_class_shares, weights),
           .shown = {share_error, carried},
           .targets = {{share_error, under, 10}},
           .length = 4},
          {.name = "class-priority",
           .title = "Pings beside datagrams of 16 MiB on a slow link",
           .work = {.message_bytes = 16U << 20, .messages_per_second = 500},
           .sides = sides_for(try_priority_ping, priority),
           .shown = {p50, p99, carried},
           .baseline = "rdsd-no-classes",
           .targets = {{p99, at_most, 0.1}},
           .length = 4}};
}

std::vector<bench_case> fault_cases() {
  const auto restart = [](std::string_view name, std::string_view title, trial* run) {
    return bench_case{.name = name,
                      .title = title,
                      .work = {.message_bytes = 1024},
                      .sides = {{"rdsd", "rdsd", run}},
                      .shown = {resume},
                      .targets = {{resume, under, 200}},
                      .length = 2};
  };
  const auto failover = [](std::string_view name, std::string_view title, trial* run, double most) {
    return bench_case{.name = name,
                      .title = title,
                      .work = {.message_bytes = 1024},
                      .sides = {{"rdsd", "rdsd", run}},
                      .shown = {metrics::pause},
                      .targets = {{metrics::pause, under, most}}};
  };
  return {restart("restart-sender", "The sending daemon restarts", try_sender_restart),
          restart("restart-receiver", "The receiving daemon restarts", try_receiver_restart),
          failover("black-hole", "A rail silently drops everything", try_black_hole, 500),
          failover("rail-reset", "A rail's link is reset", try_rail_reset, 20),
          {.name = "flood",
           .title = "A stopped reader is flooded",
           .work = {.message_bytes = 1024},
           .sides = {{"rdsd", "rdsd", try_flood}},
           .shown = {other_port, receiver_memory, sender_memory},
           .targets = {{other_port, at_least, 75},
                       {receiver_memory, under, 128},
                       {sender_memory, under, 128}}}};
}

} // namespace

std::vector<bench_case> all_cases() {
  const known_sides sides;
  std::vector<bench_case> all;
  for (const auto& group : {speed_cases(sides), cost_cases(sides), class_cases(), fault_cases()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

} // namespace rdsd::bench
