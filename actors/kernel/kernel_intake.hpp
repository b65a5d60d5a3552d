#pragma once

#include "actors/connection/connection_receiver.hpp"
#include "transport/journal/image.hpp"
#include "transport/protocol/kernel/duplicate_filter.hpp"
#include "transport/protocol/kernel/inbox.hpp"

namespace rdsd {

/// The part of a connection actor that takes a kernel's messages to the sockets, once each.
class kernel_intake {
public:
  kernel_intake(node_context& node, std::uint64_t connection, connection_receiver& receiver)
      : node_(node), connection_(connection), receiver_(receiver) {}

  static bool is_probe(const segment& messages) {
    return messages.flow.source_port == kernel::probe_port &&
           messages.flow.destination_port == ping_port;
  }

  void inherit(const journal::connection_image& known);
  void forget_numbers() { filters_ = {}; }
  bool notice_restart(transport_kind transport, const kernel::run& next) {
    return filter(transport).notice_restart(next);
  }
  /// What is new of `arrived`. It is valid until the next call.
  std::vector<segment>& admit(transport_kind transport, kernel::run arrived);
  /// Queues messages for their socket. Pings are answered through `replies`.
  void accept(std::uint64_t epoch, segment fresh, send_window& replies);

  /// Starts every delivery that can start.
  void deliver();
  void on(delivery_verdict& verdict);
  void on(const port_cleared& message) { inbox_.on_cleared(message.port); }
  /// Whether the kernel should be sent our map again.
  bool take_map_news();

  std::optional<sequence> oldest(std::uint64_t epoch) const { return inbox_.oldest(epoch); }
  sequence received(transport_kind transport) const {
    return filters_.at(static_cast<std::size_t>(transport)).received();
  }
  bool wants_pause() const { return inbox_.wants_pause(); }
  bool is_empty() const { return inbox_.is_empty(); }

private:
  /// A kernel keeps one map for all connections to an address, so another of ours may have
  /// replaced this one's. It is sent again when this much has come for congested ports.
  static constexpr std::size_t remind_after_bytes = 256U << 10;

  kernel::duplicate_filter& filter(transport_kind transport) {
    return filters_.at(static_cast<std::size_t>(transport));
  }

  node_context& node_;
  std::uint64_t connection_;
  connection_receiver& receiver_;
  std::array<kernel::duplicate_filter, 2> filters_;
  std::vector<segment> fresh_;
  kernel::inbox inbox_;
  std::size_t unheeded_bytes_ = 0;
};

} // namespace rdsd
