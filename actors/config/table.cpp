#include "actors/config/table.hpp"

#include "actors/config/class_values.hpp"
#include "actors/config/values.hpp"
#include "transport/journal/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace rdsd::config {
namespace {

constexpr std::uint32_t day_ms = 86'400'000;

std::vector<setting> make_table() {
  using enum changes;
  using node = node_settings;
  // clang-format off
  return {
    {"address", "ADDR", at_restart, address_list(),
     "own and listen on this address, which is a rail that links can fail over to "
     "(default: every local address)"},
    {"socket", "PATH", at_restart, file_path(&node::socket_path),
     "where clients find the daemon (default: RDSD_SOCKET, else rdsd/rdsd.sock under "
     "XDG_RUNTIME_DIR, else /tmp/rdsd-UID/rdsd.sock)"},
    {"socket-mode", "MODE", at_restart, octal_mode(&node::socket_mode),
     "its permissions, in octal; who may write to it may be a client "
     "(default: 666 for /run/rdsd/rdsd.sock, else 600)"},
    {"transport", "KIND", at_restart, one_of(&node::transport, {"auto", "tcp", "rdma"}),
     "auto (RDMA where it works, else TCP), tcp or rdma (default: auto)"},
    {"listen-port", "N", at_restart, number(&node::listen_port, 1, UINT16_MAX),
     "the TCP port to listen on (default: 16385)"},
    {"peer", "ADDR=ADDR:PORT", live, detour_list(),
     "where to dial that peer over TCP"},
    {"key-file", "FILE", live, file_path(&node::key_file),
     "authenticate peers with the keys in FILE (see `rdsctl keygen`), and encrypt TCP links"},
    {"key-optional", "", live, on_or_off(&node::key_optional),
     "also talk to peers that have no key, while a cluster turns keys on"},
    {"require-encryption", "", at_restart, on_or_off(&node::requires_encryption),
     "have no unencrypted links: none over RDMA, and none to kernels"},
    {"allow-peer", "ADDR/BITS", live,
     subnet_list([](auto& in) -> auto& { return in.admission.allowed_peers; }),
     "talk only to these addresses (default: all)"},
    {"kernel-peer", "ADDR/BITS", live,
     subnet_list([](auto& in) -> auto& { return in.admission.kernel_peers; }),
     "let the kernel's RDS in from here, without a key"},
    {"management-key-file", "FILE", live, file_path(&node::management_key_file),
     "let whoever has a key in FILE manage this node from another (default: nobody may)"},
    {"read-protection", "WHAT", live, one_of(&node::protection, {"all", "details", "none"}),
     "which remote reads need that key: all, details (all but who the node is) or none "
     "(default: all)"},
    {"description", "TEXT", live, line_of_text(&node::description, 256),
     "what `rdsctl get description` says of this node"},
    {"partition", "RULE", live, partition_list(),
     "a partition and who may be in it, as 'NAME:NUMBER USER @GROUP=limited *=none' "
     "(default: everybody is in the default partition)"},
    {"connect-timeout", "MS", live, number(&node::connect_timeout, 1, day_ms),
     "how long a link may take to come up (default: 3000)"},
    {"dial-subnet", "ADDR/BITS", live,
     subnet_list([](auto& in) -> auto& { return in.dial_subnets; }),
     "also dial peers' rails in this routed subnet"},
    {"probe-timeout", "MS", live, number(&node::probe_timeout, 10, day_ms),
     "how long a link may be silent while another answers (default: 200)"},
    {"peer-timeout", "MS", live, number(&node::peer_timeout, 10, day_ms),
     "how long all links to a peer may be silent (default: 5000)"},
    {"probe-interval", "MS", live, number(&node::probe_interval, 10, day_ms),
     "how often idle links are probed (default: 10000)"},
    {"class", "CLASS", live, class_list(),
     "a traffic class: NAME tos=N, then any of priority, weight=N, reserved=SIZE, rate=RATE, "
     "dscp=N and user=USER"},
    {"class-buffer", "SIZE", live, class_buffer(),
     "what the classes of a link may have unacknowledged beyond their reserves (default: 32MiB)"},
    {"class-priority-share", "N", live, class_priority_share(),
     "the percentage of a link that priority classes may take while others wait (default: 90)"},
    {"user-sockets", "N", live, user_limit(resource::sockets),
     "the most sockets of one user, lingering ones too (default: 12288)"},
    {"user-memory", "MIB", live, user_limit(resource::memory),
     "the most memory of one user's sockets (default: a quarter of the machine's, and at least "
     "1024)"},
    {"user-destinations", "N", live, user_limit(resource::destinations),
     "the most connections to peers for one user (default: an eighth of the limit on "
     "descriptors, and at most 4096)"},
    {"user-clients", "N", live, user_limit(resource::clients),
     "the most connections of one user to the socket; a process keeps one "
     "(default: an eighth of the limit on descriptors)"},
    {"rdma-memory", "MIB", at_restart, mebibytes(&node::rdma_memory_bytes, 1U << 20),
     "the most memory that RDMA links may register (default: 256)"},
    {"rdma-receive-queue", "Q", at_restart,
     either(&node::rdma_shared_receives, "shared", "per-link"),
     "shared (by all links of a loop) or per-link (default: shared)"},
    {"sidr", "WHEN", live, one_of(&node::sidr, {"auto", "on", "off"}),
     "ask and answer for service names over SIDR, which cannot authenticate: auto (unless there "
     "is a key), on or off (default: auto)"},
    {"threads", "N", at_restart, number(&node::threads, 1, journal::max_logs),
     "how many loops share the peers and sockets, up to 64 (default: 1)"},
    {"cpus", "LIST", at_restart, cpu_list(),
     "pin the loops to these CPUs in turn, such as 2,4-6 (default: unpinned)"},
    {"poll-us", "N", at_restart, number(&node::poll_window, 0, 1'000'000),
     "how long a loop polls before it sleeps, while that pays (default: 50)"},
    {"busy-poll", "", at_restart, on_or_off(&node::busy_poll),
     "never sleep; each loop then needs a core of its own"},
    {"metrics", "ADDR:PORT", at_restart, place_to_listen(&node::metrics),
     "serve Prometheus metrics there, at /metrics (default: nowhere)"},
    {"log-level", "LEVEL", live,
     one_of(&node::log_level, {"debug", "info", "warning", "error", "off"}),
     "debug, info, warning, error or off (default: info)"},
    {"on-demand", "", at_restart, on_or_off(&node::on_demand),
     "listen only on addresses that get bound, and exit when idle"},
    {"idle-exit", "MS", live, number(&node::idle_exit, 1, day_ms),
     "with --on-demand, how long to wait for a client (default: 5000)"},
  };
  // clang-format on
}

/// How many letters must be added, dropped or replaced.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    auto diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const auto replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

} // namespace

std::span<const setting> all_settings() {
  // Never destroyed, since an embedded node may reload while its program exits.
  static const auto* const table = new std::vector<setting>{make_table()};
  return *table;
}

result<const setting*> find_setting(std::string_view name) {
  auto plain = lower_case(name);
  std::ranges::replace(plain, '_', '-');
  const auto table = all_settings();
  if (const auto found = std::ranges::find(table, plain, &setting::name); found != table.end())
    return &*found;
  const auto distance = [&plain](const setting& each) { return edit_distance(plain, each.name); };
  const auto& nearest = *std::ranges::min_element(table, {}, distance);
  const bool is_close =
      distance(nearest) <= std::max<std::size_t>(2, (nearest.name.size() + 1) / 3);
  return failure{EINVAL,
                 fmt::format("there is no setting '{}'{}", name,
                             is_close ? fmt::format("; did you mean '{}'?", nearest.name) : "")};
}

} // namespace rdsd::config
