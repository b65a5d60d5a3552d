#pragma once

#include "actors/runtime/tally.hpp"
#include "transport/security/partition_table.hpp"

#include <array>
#include <memory>

namespace rdsd {

/// What is counted for the sockets of each partition.
enum class partition_counter : std::uint8_t {
  datagrams_acknowledged,
  bytes_acknowledged,
  datagrams_delivered,
  bytes_delivered,
  sends_refused,
  arrivals_refused,
};

struct partition_counter_text {
  std::string_view name;
  std::string_view help;
};

inline constexpr auto partition_counters = std::to_array<partition_counter_text>({
    {"datagrams_acknowledged", "Datagrams of the partition's sockets that reached their socket."},
    {"bytes_acknowledged", "Payload of the partition's sockets that reached its socket."},
    {"datagrams_delivered", "Datagrams put into the partition's sockets."},
    {"bytes_delivered", "Payload put into the partition's sockets."},
    {"sends_refused", "Datagrams of the partition's sockets that partitions did not allow."},
    {"arrivals_refused", "Datagrams for the partition's sockets that partitions did not allow."},
});

/// One loop's counts for one partition.
struct alignas(64) partition_meter {
  std::array<rt::tally, partition_counters.size()> counts;

  void add(partition_counter which, std::uint64_t amount) {
    counts[static_cast<std::size_t>(which)].add(amount);
  }
};

/// The process that binds a socket.
struct binder {
  credentials ids;
  /// False if the kernel would not tell its supplementary groups.
  bool has_all_groups = true;
};

/// Where a socket stands. Only the node actor decides that.
struct standing {
  std::uint16_t partition = no_membership.partition();
  member_level level = member_level::none;
  /// Empty if the table has no such partition.
  std::string name;
  /// That of the socket's loop. Null until the socket is bound.
  std::shared_ptr<partition_meter> meter;

  membership member() const { return membership_of(partition, level); }
};

struct partition_status {
  partition_rule rule;
  /// Those that are bound, by `member_level`.
  std::array<std::uint64_t, 3> sockets{};
  std::array<std::uint64_t, partition_counters.size()> counts{};
};

} // namespace rdsd
