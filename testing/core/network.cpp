#include "testing/core/network.hpp"

#include <algorithm>

namespace rdsd::sim {
namespace {

std::uint8_t subnet_of(const ip_address& address) {
  return address.bytes[14];
}

} // namespace

ip_address network::address(std::size_t node, std::uint8_t subnet) {
  return ip_address::from(
      in_addr{htonl(10U << 24 | unsigned{subnet} << 8 | static_cast<unsigned>(node + 1))});
}

std::optional<std::size_t> network::node_of(const ip_address& address) const {
  const auto node = address.bytes[15] - std::size_t{1};
  if (node >= nodes_.size() || subnet_of(address) > 1 ||
      address != network::address(node, subnet_of(address)))
    return std::nullopt;
  return node;
}

std::shared_ptr<wire> network::lay(const ip_address& from, const ip_address& to) {
  auto line = wires_.emplace_back(std::make_shared<wire>());
  line->ends[0].address = from;
  line->ends[1].address = to;
  line->ends[1].closed = true; // Until somebody accepts it.
  mute(*line);
  return line;
}

bool network::lets_dial(const wire& line) const {
  return std::ranges::all_of(line.ends, [this](const wire::end& each) {
    const auto node = node_of(each.address);
    return node && nodes_[*node].reachable;
  });
}

void network::forget_closed() {
  std::erase_if(wires_,
                [](const auto& each) { return each->ends[0].closed && each->ends[1].closed; });
}

bool network::carry(wire& line, std::size_t side, time_point now) {
  auto& from = line.ends.at(side);
  auto& flights = from.flights;
  if (flights.empty() && (latency_.count() == 0 || from.outgoing.empty()))
    return line.carry(side, SIZE_MAX);
  if (!line.is_open_from(side))
    return false;
  auto fresh = from.outgoing.size();
  for (const auto& each : flights)
    fresh -= each.bytes;
  if (fresh != 0)
    flights.push_back(
        {now + latency_ + std::chrono::microseconds{dice_.below(latency_.count() + 1)}, fresh});
  // None overtakes another.
  std::size_t landed = 0;
  auto next = flights.begin();
  for (; next != flights.end() && next->lands_at <= now; ++next)
    landed += next->bytes;
  flights.erase(flights.begin(), next);
  if (landed == 0)
    return false;
  line.carry(side, landed);
  if (from.outgoing.empty()) // A broken wire drops all at once.
    flights.clear();
  return true;
}

std::optional<network::time_point> network::next_landing() const {
  std::optional<time_point> first;
  for (const auto& line : wires_)
    for (std::size_t side = 0; side < 2; ++side)
      if (const auto& flights = line->ends.at(side).flights;
          !flights.empty() && line->is_open_from(side))
        first = std::min(flights.front().lands_at, first.value_or(time_point::max()));
  return first;
}

void network::signal_ready(std::size_t node) const {
  for (const auto& line : wires_) {
    for (std::size_t side = 0; side < 2; ++side) {
      const auto& end = line->ends.at(side);
      const bool readable = !end.incoming.empty() || end.reset;
      if ((readable || (line->established && end.wants_writable && line->room(side) > 0)) &&
          end.on_ready && node_of(end.address) == node)
        end.on_ready(readable);
    }
  }
}

void network::set_muted(std::size_t node, std::uint8_t subnet, bool muted) {
  nodes_[node].muted.at(subnet) = muted;
  mute_wires();
}

void network::set_blocked(std::size_t from, std::size_t to, bool blocked) {
  if (blocked)
    nodes_[from].blocked.insert(to);
  else
    nodes_[from].blocked.erase(to);
  mute_wires();
}

void network::unblock_all() {
  for (auto& each : nodes_)
    each.blocked.clear();
  mute_wires();
}

void network::set_powered(std::size_t node, bool powered) {
  nodes_[node].powered = powered;
  for (const auto& line : wires_)
    for (const auto& end : line->ends)
      if (!powered && node_of(end.address) == node && !end.closed)
        line->severed = true;
  mute_wires();
}

void network::cut(std::size_t one, std::size_t other) {
  for (const auto& line : wires_) {
    const std::pair nodes{node_of(line->ends[0].address), node_of(line->ends[1].address)};
    if ((nodes.first == one && nodes.second == other) ||
        (nodes.first == other && nodes.second == one))
      line->cut();
  }
}

void network::mute_wires() {
  for (const auto& line : wires_)
    mute(*line);
}

bool network::is_dead(const ip_address& address) const {
  const auto node = node_of(address);
  if (!node)
    return false;
  const auto* known = find_rail(nodes_[*node].rails, address);
  return !nodes_[*node].powered || (known != nullptr && !known->up);
}

bool network::drops(const ip_address& from, const ip_address& to) const {
  if (is_dead(from) || is_dead(to))
    return true;
  const auto sender = node_of(from);
  const auto receiver = node_of(to);
  return sender && (nodes_[*sender].muted.at(subnet_of(from)) ||
                    (receiver && nodes_[*sender].blocked.contains(*receiver)));
}

void network::mute(wire& line) const {
  auto& [dialer, acceptor] = line.ends;
  dialer.muted = drops(dialer.address, acceptor.address);
  acceptor.muted = drops(acceptor.address, dialer.address);
}

} // namespace rdsd::sim
