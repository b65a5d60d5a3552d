#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The part of the node actor that decides where each socket stands, and keeps the partitions'
/// counts. What a socket's standing follows from is in the first loop's journal, and nowhere else.
class partition_roll {
public:
  /// Of a process that has more, those that the table names are remembered first.
  static constexpr std::size_t max_remembered_groups = 1024;

  explicit partition_roll(node_context& first) : node_(first), table_(first.settings.partitions) {}

  /// `choice` is the client's text, unchecked.
  result<partition_seat> admit(std::string_view choice, const binder& who);
  /// Adds to the journal what the caller commits with the socket's bind.
  void enrol(socket_id id, partition_seat seat, const credentials& who);
  /// Of a socket that is bound, under the table in force.
  standing standing_of(socket_id id);

  /// Takes up the table of the node's settings, and returns whether that is another.
  bool follow_settings();
  /// Without their sockets.
  std::vector<partition_status> describe() const;

private:
  node_context& node_;
  partition_table table_;
  /// One for each loop. They stay when their partition goes, so that no count ever falls.
  std::map<std::uint16_t, std::shared_ptr<std::vector<partition_meter>>> meters_;
};

} // namespace rdsd
