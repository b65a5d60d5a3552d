#include "api/base/node_event.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>

namespace rdsd {
namespace {

constexpr auto make_event_traits() {
  using enum node_event_kind;
  using enum event_priority;
  constexpr bool error = true;
  constexpr bool news = false;
  constexpr bool for_all = true;
  constexpr bool for_few = false;
  // clang-format off
  return std::to_array<event_traits>({
    {{}, "unknown", info, {}, news, for_few, ""},
    {missed, "missed", urgent, missed, news, for_all, ""},
    {contact_lost, "contact_lost", urgent, contact_lost, news, for_all, ""},
    {contact_restored, "contact_restored", urgent, contact_lost, news, for_all, ""},
    {node_started, "node_started", change, node_started, news, for_all, "the node has started"},
    {node_fault, "node_fault", fatal, node_fault, error, for_all, "an actor has failed"},
    {device_lost, "device_lost", fatal, device_lost, error, for_all, "an RDMA device has failed"},
    {memory_low, "memory_low", fatal, memory_low, error, for_all,
     "the daemon has drawn on its reserve of memory, and refuses new work"},
    {pool_low, "pool_low", urgent, pool_low, error, for_all, "a pool is low"},
    {peer_up, "peer_up", urgent, peer_up, news, for_all, "the peer has a link"},
    {peer_down, "peer_down", urgent, peer_up, error, for_all, "the peer has no link"},
    {peer_restarted, "peer_restarted", urgent, peer_up, error, for_all,
     "the peer has lost its state"},
    {rail_up, "rail_up", urgent, rail_up, news, for_all, "the rail is up"},
    {rail_down, "rail_down", urgent, rail_up, error, for_all, "the rail is down"},
    {link_up, "link_up", change, link_up, news, for_all, "the link is up"},
    {link_lost, "link_lost", change, link_up, error, for_all, "the link has failed"},
    {link_closed, "link_closed", change, link_up, news, for_all, "the link was closed"},
    {redundancy_changed, "redundancy_changed", change, redundancy_changed, news, for_all,
     "the peer's redundancy has changed"},
    {key_violation, "key_violation", security, key_violation, error, for_few,
     "a link's key is missing or wrong"},
    {address_violation, "address_violation", security, address_violation, error, for_few,
     "the address is not allowed"},
    {management_key_violation, "management_key_violation", security, management_key_violation,
     error, for_few, "the management key is missing or wrong"},
    {partition_violation, "partition_violation", security, partition_violation, error, for_few,
     "their partitions do not let these two talk"},
    {protocol_violation, "protocol_violation", security, protocol_violation, error, for_few,
     "the peer has broken the protocol"},
    {configuration_changed, "configuration_changed", change, configuration_changed, news, for_all,
     "the settings have changed"},
    {reload_refused, "reload_refused", change, configuration_changed, error, for_all,
     "a reload was refused; rdsctl status says why"},
    {socket_dropped, "socket_dropped", urgent, socket_dropped, error, for_few,
     "the daemon has dropped a socket"},
    {port_congested, "port_congested", info, port_congested, news, for_few,
     "the socket has too much unread, so its senders wait"},
    {port_cleared, "port_cleared", info, port_congested, news, for_few,
     "its senders wait no longer"},
    {credit_stall, "credit_stall", info, credit_stall, news, for_all,
     "the link waited for the peer's credits"},
    {peer_unreachable, "peer_unreachable", urgent, peer_unreachable, error, for_all,
     "nobody answers there"},
    {peer_idle, "peer_idle", change, link_up, news, for_all,
     "its last link has not come back, and no dial has failed"},
  });
  // clang-format on
}

constexpr auto event_traits_by_kind = make_event_traits();

static_assert(
    [] {
      std::size_t place = 0;
      for (const auto& each : event_traits_by_kind)
        if (static_cast<std::size_t>(each.kind) != place++)
          return false;
      return true;
    }(),
    "a kind's number is its place in the table");

} // namespace

std::span<const event_traits> all_event_traits() {
  return std::span{event_traits_by_kind}.subspan(1);
}

const event_traits& traits_of(node_event_kind kind) {
  const auto place = static_cast<std::size_t>(kind);
  return event_traits_by_kind[place < event_traits_by_kind.size() ? place : 0];
}

std::string_view to_string(event_priority priority) {
  constexpr std::array<std::string_view, priority_count> names{"fatal", "urgent", "security",
                                                               "change", "info"};
  return names.at(static_cast<std::size_t>(priority));
}

std::chrono::microseconds wall_time() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
}

std::string utc_text(std::chrono::microseconds since_1970) {
  const auto micros = std::max<std::int64_t>(since_1970.count(), 0);
  const std::time_t seconds = micros / 1'000'000;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  const auto size = std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  std::snprintf(&text.at(size), text.size() - size, ".%06dZ", static_cast<int>(micros % 1'000'000));
  return text.data();
}

std::string as_event_text(std::string_view text) {
  std::string line{text.substr(0, max_event_text_bytes)};
  std::ranges::replace_if(line, [](unsigned char each) { return each < ' ' || each > '~'; }, '?');
  if (text.size() > line.size())
    std::fill_n(line.rbegin(), 3, '.');
  return line;
}

} // namespace rdsd
