#include "cli/rdsctl/top/frame.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace rdsd::cli::top {
namespace {

/// A datagram that has waited this long is not merely on its way.
constexpr std::chrono::seconds held_after{1};

/// What has happened between two samples.
class interval {
public:
  interval(const sample* before, const sample& now) {
    if (before == nullptr || before->node.life != now.node.life || before->taken >= now.taken)
      return;
    node_ = &before->node;
    seconds_ = std::chrono::duration<double>{now.taken - before->taken}.count();
    for (const auto& peer : node_->peers)
      for (const auto& address : peer.addresses)
        peers_[address] = &peer;
    for (const auto& link : node_->links)
      links_[link.id] = &link;
  }

  /// The peer with its counts since the earlier sample.
  peer_view growth(peer_view peer) const {
    for (const auto& address : peer.addresses) {
      if (const auto found = peers_.find(address); found != peers_.end()) {
        subtract(peer.traffic, found->second->traffic);
        subtract(peer.round_trips, found->second->round_trips);
        subtract(peer.round_trips_us, found->second->round_trips_us);
        break;
      }
    }
    if (node_ == nullptr)
      peer.traffic = {};
    return peer;
  }

  traffic_view growth(const link_view& link) const {
    auto traffic = node_ == nullptr ? traffic_view{} : link.traffic;
    if (const auto found = links_.find(link.id); found != links_.end())
      subtract(traffic, found->second->traffic);
    return traffic;
  }

  amounts growth(const node_view& node, amounts node_view::* which) const {
    if (node_ == nullptr)
      return {};
    auto all = node.*which;
    for (auto& [name, value] : all)
      subtract(value, amount_of(node_->*which, name));
    return all;
  }

  std::string rate(std::uint64_t count) const {
    return node_ == nullptr ? "-" : short_number(static_cast<double>(count) / seconds_);
  }

private:
  static void subtract(std::uint64_t& value, std::uint64_t before) {
    value -= std::min(value, before);
  }

  static void subtract(traffic_view& value, const traffic_view& before) {
    for (const auto part :
         {&traffic_view::datagrams_sent, &traffic_view::bytes_sent, &traffic_view::datagrams_resent,
          &traffic_view::datagrams_received, &traffic_view::bytes_received, &traffic_view::resets})
      subtract(value.*part, before.*part);
  }

  const node_view* node_ = nullptr;
  double seconds_ = 0;
  std::map<std::string, const peer_view*> peers_;
  std::map<std::uint64_t, const link_view*> links_;
};

std::string whole(std::uint64_t value) {
  return value < 100'000 ? std::to_string(value) : short_number(static_cast<double>(value));
}

std::string age_of(const backlog_view& backlog) {
  return backlog.unacknowledged == 0 ? "-" : span_text(backlog.oldest);
}

std::string unless_empty(const std::string& text, const std::string& otherwise) {
  return text.empty() ? otherwise : text;
}

/// How bad it is, for how many seconds it has been, and how much is going on.
using badness = std::tuple<int, std::int64_t, std::uint64_t>;
using ranked_row = std::pair<badness, std::vector<std::string>>;

table worst_first(std::vector<table_column> columns, std::vector<ranked_row> ranked) {
  std::ranges::stable_sort(ranked, std::greater{}, &ranked_row::first);
  table made{std::move(columns)};
  made.rows.reserve(ranked.size());
  for (auto& [how_bad, cells] : ranked)
    made.rows.push_back({std::move(cells), std::get<0>(how_bad) > 0});
  return made;
}

int trouble_of(const peer_view& peer) {
  const bool is_held = peer.backlog.oldest >= held_after;
  if (peer.state != "up" && peer.backlog.unacknowledged != 0)
    return 4;
  if (is_held)
    return 3;
  if (peer.state == "dialing")
    return 2;
  return peer.traffic.resets + peer.traffic.datagrams_resent != 0 ? 1 : 0;
}

table peer_table(const node_view& node, const interval& since) {
  std::vector<ranked_row> rows;
  rows.reserve(node.peers.size());
  for (const auto& each : node.peers) {
    const auto peer = since.growth(each);
    const auto& traffic = peer.traffic;
    const auto trip =
        peer.round_trips == 0
            ? "-"
            : span_text(std::chrono::microseconds{peer.round_trips_us / peer.round_trips});
    rows.push_back({{trouble_of(peer), peer.backlog.oldest / held_after,
                     traffic.datagrams_sent + traffic.datagrams_received},
                    {peer.name(), peer.state, since.rate(traffic.datagrams_sent),
                     since.rate(traffic.bytes_sent), since.rate(traffic.datagrams_received),
                     since.rate(traffic.bytes_received), whole(peer.backlog.unacknowledged),
                     age_of(peer.backlog), trip, since.rate(traffic.datagrams_resent),
                     whole(each.traffic.resets), peer.redundancy, peer.last_error}});
  }
  // clang-format off
  return worst_first({{"PEER", 0, false}, {"STATE", 0, false}, {"OUT/s", 2}, {"OUT-B/s", 6},
                      {"IN/s", 3}, {"IN-B/s", 7}, {"UNACKED", 0}, {"OLDEST", 1}, {"RTT", 5},
                      {"RESENT/s", 9}, {"RESETS", 8}, {"REDUNDANCY", 10, false},
                      {"LAST-ERROR", 4, false}},
                     std::move(rows));
  // clang-format on
}

int trouble_of(const link_view& link, const traffic_view& lately) {
  if (link.is_lost())
    return 3;
  if (link.state == "damped")
    return 2;
  return lately.resets + lately.datagrams_resent != 0 ? 1 : 0;
}

table link_table(const node_view& node, const interval& since) {
  std::vector<ranked_row> rows;
  rows.reserve(node.links.size());
  for (const auto& link : node.links) {
    const auto traffic = since.growth(link);
    rows.push_back(
        {{trouble_of(link, traffic), 0, traffic.datagrams_sent + traffic.datagrams_received},
         {std::to_string(link.id), link.rail, link.peer, link.transport,
          link.mode == "disabled" ? link.mode : link.state, since.rate(traffic.datagrams_sent),
          since.rate(traffic.bytes_sent), since.rate(traffic.datagrams_received),
          since.rate(traffic.bytes_received), link.round_trip ? span_text(*link.round_trip) : "-",
          since.rate(traffic.datagrams_resent), whole(link.traffic.resets),
          unless_empty(link.last_error, link.last_down_reason)}});
  }
  // clang-format off
  return worst_first({{"LINK", 0, false}, {"RAIL", 6, false}, {"PEER", 0, false}, {"VIA", 4, false},
                      {"STATE", 0, false}, {"OUT/s", 2}, {"OUT-B/s", 8}, {"IN/s", 3}, {"IN-B/s", 9},
                      {"PROBE", 7}, {"RESENT/s", 10}, {"RESETS", 1}, {"LAST-ERROR", 5, false}},
                     std::move(rows));
  // clang-format on
}

table socket_table(const node_view& node) {
  std::vector<ranked_row> rows;
  rows.reserve(node.sockets.size());
  for (const auto& socket : node.sockets) {
    const auto& backlog = socket.backlog;
    const int held = backlog.oldest >= held_after ? 1 : 0;
    auto remark = socket.waits_for;
    if (!remark.empty() && socket.flow_state != "flowing")
      remark.append(" (").append(socket.flow_state).append(")");
    rows.push_back({{socket.congested ? 2 : held, backlog.oldest / held_after,
                     backlog.unacknowledged + backlog.unread},
                    {unless_empty(socket.name, "-"), std::to_string(socket.pid),
                     socket.congested ? "congested" : socket.state, whole(backlog.unacknowledged),
                     age_of(backlog), whole(backlog.unread), whole(backlog.unread_bytes), remark}});
  }
  // clang-format off
  return worst_first({{"SOCKET", 0, false}, {"PID", 3}, {"STATE", 0, false}, {"UNACKED", 0},
                      {"OLDEST", 1}, {"UNREAD", 2}, {"UNREAD-B", 5}, {"WAITS-FOR", 4, false}},
                     std::move(rows));
  // clang-format on
}

line census_line(const node_view& node) {
  const auto peers_up = std::ranges::count(node.peers, "up", &peer_view::state);
  const auto dialing = std::ranges::count(node.peers, "dialing", &peer_view::state);
  const auto links_down = std::ranges::count(node.links, "down", &link_view::state);
  const auto lost = std::ranges::count_if(node.links, &link_view::is_lost);
  return {fmt::format("peers {} up, {} dialing   links {} up, {} down   sockets {}, {} congested",
                      peers_up, dialing, std::ssize(node.links) - links_down, links_down,
                      node.socket_count, node.congested_ports),
          dialing + lost != 0 || node.congested_ports != 0 ? emphasis::trouble : emphasis::none};
}

line rate_line(const node_view& node, const interval& since) {
  const auto counted = since.growth(node, &node_view::counters);
  std::uint64_t discards = 0;
  std::pair<std::uint64_t, std::string> commonest;
  for (const auto& [reason, count] : since.growth(node, &node_view::discards)) {
    discards += count;
    if (count > commonest.first)
      commonest = {count, reason};
  }
  return {fmt::format("sent {}/s   delivered {}/s   resent {}/s   discarded {}/s{}",
                      since.rate(amount_of(counted, "datagrams_sent")),
                      since.rate(amount_of(counted, "datagrams_delivered")),
                      since.rate(amount_of(counted, "datagrams_resent")), since.rate(discards),
                      discards == 0 ? "" : " (" + commonest.second + ")"),
          discards == 0 ? emphasis::none : emphasis::trouble};
}

line backlog_line(const backlog_view& backlog) {
  return {fmt::format("unacknowledged {}, oldest {}   unread {}, {}", whole(backlog.unacknowledged),
                      age_of(backlog), whole(backlog.unread), size_text(backlog.unread_bytes)),
          backlog.oldest >= held_after ? emphasis::trouble : emphasis::none};
}

} // namespace

std::string short_number(double value) {
  if (value > 0 && value < 0.95)
    return fmt::format("{:.1f}", std::max(value, 0.1));
  if (value < 999.5)
    return fmt::format("{:.0f}", value);
  constexpr std::string_view prefixes = "kMGTPE";
  std::size_t prefix = 0;
  for (value /= 1000; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix)
    value /= 1000;
  const int decimals = (value < 9.995 ? 1 : 0) + (value < 99.95 ? 1 : 0);
  return fmt::format("{:.{}f}{}", value, decimals, prefixes[prefix]);
}

frame compose(const sample* before, const sample& now) {
  const interval since{before, now};
  const auto& node = now.node;
  return {{{fmt::format("rdsd {}, pid {}, at {}", node.version, node.pid, node.socket)},
           census_line(node),
           rate_line(node, since),
           backlog_line(node.backlog)},
          {peer_table(node, since), link_table(node, since), socket_table(node)}};
}

} // namespace rdsd::cli::top
