// Limits and devices.
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/doctor/host_facts.hpp"
#include "cli/rdsctl/doctor/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rdsd::cli::doctor {
namespace {

constexpr std::uint64_t few_descriptors = 4096;
constexpr std::uint64_t least_locked_bytes = 1U << 20;
constexpr std::uint64_t default_rdma_bytes = 256U << 20;
/// RoCE's largest path MTU, with its headers.
constexpr std::uint64_t full_roce_mtu = 4200;

bool is_near(std::uint64_t used, std::uint64_t limit) {
  return used >= limit - (limit / 5);
}

/// Without a daemon, the default transport is assumed.
bool would_use_rdma(const facts& known) {
  return !known.host.rdma_ports.empty() &&
         (!known.node || (known.node->transport != "tcp" && !known.node->requires_encryption));
}

void judge_descriptors(const facts& known, findings& found) {
  const auto limit = known.limits->descriptors;
  const bool is_counted = !known.has_no_daemon() && known.limits->open_descriptors;
  const auto open = is_counted ? *known.limits->open_descriptors : 0;
  auto text = fmt::format("{} may open {} descriptors",
                          known.has_no_daemon() ? "a daemon started from here" : "the daemon",
                          limit == unlimited ? "any number of" : std::to_string(limit));
  if (is_counted)
    text += fmt::format(", and has {}", open);
  auto level = limit < few_descriptors || is_near(open, limit) ? severity::warning : severity::ok;
  // The daemon keeps the last few for operators.
  if (is_counted && open + 16 >= limit)
    level = severity::problem;
  found.push_back({"limits.descriptors", level, std::move(text),
                   level == severity::ok
                       ? ""
                       : "Raise the hard limit, with systemd's LimitNOFILE= or `ulimit -Hn`, and "
                         "restart the daemon. 20,000 do for 10,000 sockets and 1,000 peers."});
}

void judge_locked_memory(const facts& known, findings& found) {
  const auto limit = known.limits->locked_bytes;
  const auto wanted = known.node ? known.node->rdma_memory_bytes : default_rdma_bytes;
  // An eighth of the limit is left to the device's queues.
  const auto needed = wanted + ((wanted + 6) / 7);
  if (limit >= needed) {
    found.push_back({"limits.locked_memory", severity::ok,
                     fmt::format("RDMA may lock all of its {}", size_text(wanted))});
    return;
  }
  const bool is_useless = limit < least_locked_bytes;
  found.push_back(
      {"limits.locked_memory", is_useless ? severity::problem : severity::warning,
       fmt::format("locked memory is limited to {}, which is {}", size_text(limit),
                   is_useless ? "too little for any RDMA link"
                              : "less than --rdma-memory, " + size_text(wanted) + ", calls for"),
       fmt::format("Raise it to {} MiB, with systemd's LimitMEMLOCK= or `ulimit -l`, and restart "
                   "the daemon.",
                   (needed >> 20) + 1)});
}

void judge_users(const node_view& node, findings& found) {
  struct limited {
    std::string_view field;
    std::string_view name;
    std::string_view remedy;
  };
  constexpr std::array<limited, 5> resources{{
      {"sockets", "sockets", "--user-sockets"},
      {"memory_bytes", "memory", "--user-memory"},
      {"destinations", "destinations", "--user-destinations"},
      {"clients", "connections to the daemon", "--user-clients"},
      {"descriptors", "descriptors", "the daemon's limit on descriptors"},
  }};
  const auto before = found.size();
  for (const auto& user : node.users) {
    for (const auto& [field, name, remedy] : resources) {
      const auto used = amount_of(user.used, field);
      const auto limit = amount_of(node.user_limits, field);
      if (limit == 0 || !is_near(used, limit))
        continue;
      const bool is_size = field == "memory_bytes";
      found.push_back(
          {"limits.users", used >= limit ? severity::problem : severity::warning,
           fmt::format("user {} is {} its limit of {}: {} of {}", user.uid,
                       used >= limit ? "at" : "near", name,
                       is_size ? size_text(used) : std::to_string(used),
                       is_size ? size_text(limit) : std::to_string(limit)),
           fmt::format("Find its processes in `rdsctl status`, and if they are right to hold that "
                       "much, raise {}.",
                       remedy)});
    }
  }
  if (found.size() == before)
    found.push_back({"limits.users", severity::ok, "no user that you may see is near a limit"});
  note_counter(node, "refusals_user_limit", "requests refused at a user's limit",
               "The refused calls named the limit and its flag.", found);
  note_counter(node, "refusals_shortage", "requests refused for want of descriptors or memory",
               "Raise the daemon's limits, or lower those of its users.", found);
}

void judge_ports(const facts& known, findings& found) {
  const auto& ports = known.host.rdma_ports;
  const bool has_active = std::ranges::count(ports, "ACTIVE", &rdma_port::state) != 0;
  for (const auto& port : ports) {
    const auto name = fmt::format("{} port {}", port.device, port.number);
    if (port.state != "ACTIVE")
      found.push_back({"devices.port", has_active ? severity::note : severity::warning,
                       fmt::format("{} is {}", name, port.state),
                       port.state == "INIT"
                           ? "No subnet manager has configured it. Start one, such as opensm."
                           : "If it is meant to be used, check its cable, switch and interface."});
    else if (port.interface.empty())
      found.push_back({"devices.port", severity::warning, name + " has no network interface",
                       "RDMA links need an IP address on it. On InfiniBand, set up IPoIB."});
    else if (port.link_layer == "Ethernet" && port.mtu < full_roce_mtu)
      found.push_back({"devices.port", severity::note,
                       fmt::format("{} is active on {}, whose MTU of {} keeps RDMA's below 4096",
                                   name, port.interface, port.mtu),
                       fmt::format("For large datagrams, set an MTU of at least {} on all hosts "
                                   "and switches alike.",
                                   full_roce_mtu)});
    else
      found.push_back(
          {"devices.port", severity::ok,
           fmt::format("{} is active on {}, with MTU {}", name, port.interface, port.mtu)});
  }
}

void judge_rdma(const facts& known, findings& found) {
  const auto& host = known.host;
  if (!would_use_rdma(known)) {
    found.push_back({"devices.rdma", severity::ok,
                     host.rdma_ports.empty() ? "this machine has no RDMA device, so links use TCP"
                                             : "the daemon's settings turn RDMA off"});
    return;
  }
  judge_ports(known, found);
  if (!host.has_connection_manager)
    found.push_back({"devices.rdma", severity::warning, "/dev/infiniband/rdma_cm is missing",
                     "Run `modprobe rdma_ucm`. In a container, pass /dev/infiniband in."});
  else if (known.has_no_daemon() && !host.closed_devices.empty())
    found.push_back({"devices.rdma", severity::warning,
                     "this user cannot open /dev/infiniband/" + host.closed_devices.front(),
                     "Let the daemon's user read and write the files in /dev/infiniband."});
  else if (known.node && !known.node->has_rdma)
    found.push_back({"devices.rdma", severity::warning,
                     "the daemon does not use RDMA: " + known.node->why_no_rdma,
                     "Install ibverbs-providers, and give the daemon an --address on a device's "
                     "interface. If TCP is meant, say --transport tcp."});
}

void judge_kernel_modules(const facts& known, findings& found) {
  const auto& modules = known.host.kernel_modules;
  for (const auto& name : modules) {
    const bool is_tcp = name == "rds_tcp";
    found.push_back(
        {"devices.modules", is_tcp && known.has_no_daemon() ? severity::problem : severity::warning,
         fmt::format("the kernel's {} is loaded, and holds {}", name,
                     is_tcp ? fmt::format("TCP port {}", rds_tcp_port)
                            : "the RDMA ports that kernel peers dial"),
         fmt::format("Run `modprobe -r {0}`, and put `install {0} /bin/false` into a file in "
                     "/etc/modprobe.d.",
                     name)});
  }
  if (modules.empty())
    found.push_back({"devices.modules", severity::ok, "neither rds_tcp nor rds_rdma is loaded"});
  if (known.host.is_port_taken && std::ranges::count(modules, "rds_tcp") == 0)
    found.push_back({"devices.tcp_port", severity::warning,
                     fmt::format("a program listens on TCP port {}", rds_tcp_port),
                     fmt::format("`ss -ltnp sport = :{}` names it. If it is an rdsd, set "
                                 "RDSD_SOCKET to its socket, or give a second one its own "
                                 "--address.",
                                 rds_tcp_port)});
}

} // namespace

void judge_limits(const facts& known, findings& found) {
  if (!known.limits) {
    found.push_back({"limits.descriptors", severity::note, "the daemon's limits cannot be read",
                     "Run this as the daemon's user, and in its pid namespace."});
  } else {
    judge_descriptors(known, found);
    if (would_use_rdma(known))
      judge_locked_memory(known, found);
  }
  if (known.node)
    judge_users(*known.node, found);
}

void judge_devices(const facts& known, findings& found) {
  judge_rdma(known, found);
  judge_kernel_modules(known, found);
  if (!known.node)
    return;
  for (const auto& rail : known.node->rails) {
    if (rail.mode != "enabled")
      found.push_back(
          {"devices.rail", severity::note, fmt::format("rail {} is {}", rail.address, rail.mode),
           fmt::format("After maintenance, run `rdsctl link enable {}`.", rail.address)});
    else if (rail.state != "up")
      found.push_back(
          {"devices.rail", severity::warning, fmt::format("rail {} is down", rail.address),
           "Check with `ip address` that its interface has it, is up and has carrier."});
  }
}

} // namespace rdsd::cli::doctor
