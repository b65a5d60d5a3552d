// Keys, and who can be reached.
#include "api/base/address.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/doctor/host_facts.hpp"
#include "cli/rdsctl/doctor/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace rdsd::cli::doctor {
namespace {

/// Errors reach us as text, from either node.
std::string advice_for_error(std::string_view error) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> by_phrase{{
      {"cannot resolve", "Check the name, and this host's DNS."},
      {"--allow-peer", "List the address with --allow-peer."},
      {"--kernel-peer", "If that is the kernel's RDS, list it with --kernel-peer."},
      {" key", "Give both nodes the same key file. `rdsctl doctor` on each shows its keys' ids."},
      {"wire version", "Upgrade the node with the older release."},
      {"disabled", "Undo that with `rdsctl link enable`, on the node that disabled it."},
      {"Connection refused", "Start rdsd there, and check its --address and --listen-port."},
      {"no address of this node",
       "Give the node an --address that reaches it, and see that any --allow-peer lists it."},
      {"RDMA", "Run `rdsctl doctor` there too. RoCE v2 needs UDP port 4791 to pass."},
  }};
  for (const auto& [phrase, advice] : by_phrase)
    if (error.find(phrase) != std::string_view::npos)
      return std::string{advice};
  return fmt::format("Check that its rdsd runs and allows this node's address, and that routes and "
                     "firewalls let TCP port {} pass both ways.",
                     rds_tcp_port);
}

bool faces_network(const rail_view& rail) {
  const auto address = ip_address::parse(rail.address);
  return !address || !address->is_loopback();
}

std::string key_file_fault(const key_file_facts& file) {
  if (!file.exists)
    return "is gone";
  if ((file.mode & 077) != 0)
    return fmt::format("has permissions {:04o}", file.mode);
  return file.is_daemons_or_roots ? "" : "belongs to another user";
}

void judge_keyed_node(const facts& known, findings& found) {
  const auto& node = *known.node;
  std::string ids;
  for (const auto& each : node.keys)
    ids.append(ids.empty() ? "" : ", ").append(each);
  const auto has = fmt::format("the node has {} {}", node.keys.size() == 1 ? "key" : "keys", ids);
  const auto bare = std::ranges::count_if(node.links, [](const link_view& link) {
    return link.security == "none" && link.dialect != "kernel";
  });
  if (!node.requires_key)
    found.push_back({"keys.required", severity::warning,
                     fmt::format("{}, but takes peers without one, and has {} to such", has,
                                 count_text(static_cast<std::uint64_t>(bare), "link")),
                     "Once every node has the key, take --key-optional away."});
  else if (node.keys.size() > 1)
    found.push_back({"keys.required", severity::note, has,
                     "Once every node has the new key, take the old ones out of the file."});
  else
    found.push_back({"keys.required", severity::ok, has + ", and requires it"});
  if (const auto fault = known.key_file ? key_file_fault(*known.key_file) : ""; !fault.empty())
    found.push_back(
        {"keys.file", severity::warning, fmt::format("the key file {} {}", node.key_file, fault),
         "The daemon could neither reload nor restart. The file must belong to its user or root, "
         "with permissions 600."});
}

void judge_attempt(const host_attempt& tried, findings& found) {
  const auto name = tried.address.empty() || tried.address == tried.name
                        ? tried.name
                        : fmt::format("{} ({})", tried.name, tried.address);
  if (!tried.round_trip)
    found.push_back({"reach.host", severity::problem,
                     fmt::format("{} cannot be reached: {}", name, tried.error),
                     advice_for_error(tried.error)});
  else if (tried.was_pinged)
    found.push_back({"reach.host", severity::ok,
                     fmt::format("{} answered a ping in {}", name, span_text(*tried.round_trip))});
  else
    found.push_back(
        {"reach.host", severity::note,
         fmt::format("{} accepts connections on TCP port {}", name, rds_tcp_port),
         "That says nothing of keys or versions. Ask again once an rdsd answers here."});
}

void judge_peers(const facts& known, findings& found) {
  std::uint64_t up = 0;
  for (const auto& peer : known.node->peers) {
    up += peer.state == "up" ? 1U : 0U;
    const bool was_tried = std::ranges::any_of(known.attempts, [&peer](const host_attempt& each) {
      return std::ranges::count(peer.addresses, each.address) != 0;
    });
    if (peer.state == "up" || peer.last_error.empty() || was_tried)
      continue;
    const auto waiting = peer.backlog.unacknowledged;
    if (peer.state == "dialing" || waiting != 0)
      found.push_back({"reach.peer", severity::problem,
                       fmt::format("{} cannot be reached, with {} waiting: {}", peer.name(),
                                   count_text(waiting, "datagram"), peer.last_error),
                       advice_for_error(peer.last_error)});
    else
      found.push_back(
          {"reach.peer", severity::note,
           fmt::format("{} has no link, and none is needed now: {}", peer.name(), peer.last_error),
           fmt::format("`rdsctl doctor {}` tries it.", peer.name())});
  }
  if (up != 0)
    found.push_back({"reach.peer", severity::ok, count_text(up, "peer") + " with a link"});
}

/// Those of peers that have another, and so are not reported themselves.
void judge_links(const node_view& node, findings& found) {
  std::set<std::string> unreached;
  for (const auto& peer : node.peers)
    if (peer.state != "up")
      unreached.insert(peer.addresses.begin(), peer.addresses.end());
  for (const auto& link : node.links) {
    if (unreached.contains(link.peer))
      continue;
    const auto name =
        fmt::format("link {} from {} to {} over {}", link.id, link.rail, link.peer, link.transport);
    const auto& why = link.last_error.empty() ? link.last_down_reason : link.last_error;
    if (link.mode != "enabled")
      found.push_back({"reach.link", severity::note, fmt::format("{} is {}", name, link.mode),
                       "After maintenance, run `rdsctl link enable` on the node that ordered it."});
    else if (link.is_lost() || (link.state == "down" && link.transport == "tcp" && !why.empty()))
      found.push_back({"reach.link", severity::warning, fmt::format("{} is down: {}", name, why),
                       advice_for_error(why)});
    else if (link.state == "damped")
      found.push_back({"reach.link", severity::warning,
                       fmt::format("{} is not trusted, after {}: {}", name,
                                   count_text(link.traffic.resets, "reset"), why),
                       "Check its cables and switches. It is used again once it has stayed up."});
    else if (node.has_rdma && !link.fallback_reason.empty())
      found.push_back({"reach.link", severity::note,
                       fmt::format("{} has no RDMA beside it: {}", name, link.fallback_reason),
                       "If both nodes have devices, run `rdsctl doctor` on the peer."});
  }
}

} // namespace

void judge_keys(const facts& known, findings& found) {
  if (!known.node)
    return;
  const auto& node = *known.node;
  if (!node.keys.empty())
    judge_keyed_node(known, found);
  else if (std::ranges::any_of(node.rails, faces_network))
    found.push_back({"keys.required", severity::warning,
                     "the node has no key, and so trusts whoever reaches it",
                     "Make one with `rdsctl keygen`, and give it to every node with --key-file."});
  else
    found.push_back(
        {"keys.required", severity::ok, "the node has no key, and only loopback rails"});
  note_counter(node, "authentication_failures", "links that ended over a missing or wrong key",
               "The daemon's log names the addresses. Give those that are yours the key.", found);
  note_counter(node, "addresses_refused", "links and destinations that the allow-lists kept out",
               "Add those that are yours with --allow-peer or --kernel-peer.", found);
  note_counter(node, "refusals_partition", "datagrams that partitions kept from their socket",
               "`rdsctl events` names both ends. Check that the nodes' tables agree.", found);
}

void judge_reach(const facts& known, findings& found) {
  for (const auto& each : known.attempts)
    judge_attempt(each, found);
  if (!known.node)
    return;
  judge_peers(known, found);
  judge_links(*known.node, found);
}

} // namespace rdsd::cli::doctor
