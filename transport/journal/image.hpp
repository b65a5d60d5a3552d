#pragma once

#include "transport/journal/records.hpp"

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>

namespace rdsd::journal {

struct flow_image {
  /// All before this index have their outcome: that in `failures`, or else acknowledged.
  std::optional<std::uint32_t> settled;
  std::list<concluded> failures;
  /// What has a number and no outcome, oldest first.
  std::list<numbered> runs;

  /// All before index `end` have their outcome.
  void settle(std::uint32_t end);
};

struct socket_image {
  socket_opened opened;
  std::optional<endpoint> bound;
  /// Rises with each bind of the node.
  std::uint64_t bind_order = 0;
  bool released = false;
  std::uint32_t tail = 0;
  /// Who has delivered to it.
  std::set<std::uint64_t> connections;
  std::set<std::pair<socket_id, ip_address>> local_senders;
  std::map<std::uint32_t, flow_image> flows;
  socket_admitted admitted;
  std::vector<std::uint32_t> groups;
};

/// Gives the records that say who has bound a socket, and in which partition.
void state_admission(const socket_admitted& admitted, std::span<const std::uint32_t> groups,
                     const std::function<void(const record&)>& write);

/// By first number.
using finished_ranges = std::map<sequence, finished>;

struct connection_image {
  connection_key key;
  sequence next_number = 1;
  std::uint64_t peer_epoch = 0;
  std::uint64_t meetings = 0;
  finished_ranges received;
  kernel_met kernel;
  std::array<finished_ranges, 2> received_from_kernel;
  std::optional<std::uint32_t> charged_user;

  /// Null if that epoch is over.
  finished_ranges* received_under(std::uint64_t epoch);
};

/// The state that a series of records amounts to.
class image {
public:
  void apply(const record& next) {
    std::visit([this](const auto& each) { take(each); }, next);
  }

  /// Gives the fewest records that amount to the same, and forgets what they leave out.
  void restate(const std::function<void(const record&)>& write);

  /// In the order in which they were bound.
  std::vector<const socket_image*> sockets_in_order() const;

  node_started node;
  std::map<socket_id, socket_image> sockets;
  std::map<std::uint64_t, connection_image> connections;
  std::map<std::pair<socket_id, name_text>, name_registered> names;

private:
  void take(const node_started& next) { node = next; }
  void take(const socket_opened& next) { sockets[next.socket] = {next}; }
  void take(const socket_bound& next);
  void take(const socket_released& next);
  void take(const socket_gone& next);
  void take(const published& next);
  void take(const connection_opened& next);
  void take(const peer_met& next);
  void take(const connection_gone& next);
  void take(const finished& next);
  void take(const numbered& next);
  void take(const rewound& next);
  void take(const concluded& next);
  void take(const applied& next);
  void take(const kernel_met& next);
  void take(const connection_charged& next);
  void take(const name_registered& next);
  void take(const name_dropped& next) { names.erase({next.socket, next.name}); }
  void take(const socket_admitted& next);
  void take(const socket_groups& next);

  flow_image* flow(socket_id socket, std::uint32_t slot);
  void use_numbers_before(std::uint64_t connection, sequence next);
  void drop_names(socket_id socket);

  std::map<connection_key, std::uint64_t> epochs_;
  std::uint64_t binds_ = 0;
};

} // namespace rdsd::journal
