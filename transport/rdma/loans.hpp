#pragma once

#include "transport/protocol/wire/packet.hpp"
#include "transport/rdma/channel_windows.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

namespace rdsd::rdma {

/// Borrowed bytes that posted sends refer to. A loan holds its packet's receipt, so the datagrams
/// get no outcome, and their client cannot reuse their space, while the device may read them.
class loans {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// The send with this id reads the data packet with this number through `opening`.
  void add(std::uint64_t send_id, std::uint32_t packet_number, const packet& from,
           std::shared_ptr<const window> opening) {
    if (open_.empty() || open_.back().packet_number != packet_number)
      open_.push_back(
          {.packet_number = packet_number, .receipt = from.receipt, .lenders = from.lenders});
    auto& newest = open_.back();
    newest.last_send = send_id;
    if (std::ranges::count(newest.windows, opening) == 0)
      newest.windows.push_back(std::move(opening));
  }

  /// All sends up to this one have completed.
  void complete(std::uint64_t send_id) {
    while (!open_.empty() && open_.front().last_send <= send_id)
      open_.pop_front();
  }
  void clear() { open_.clear(); }

  /// The lenders want their bytes back. A posted send cannot be withdrawn, so they have to wait.
  void recall(time_point now) {
    for (auto& each : open_)
      each.recalled = each.recalled.value_or(now);
  }
  /// Since when a lender has been waiting, if one is.
  std::optional<time_point> recalled() const {
    return open_.empty() ? std::nullopt : open_.front().recalled;
  }

private:
  struct loan {
    std::uint32_t packet_number = 0;
    std::uint64_t last_send = 0;
    std::optional<time_point> recalled;
    /// Released from the bottom up.
    std::shared_ptr<void> receipt;
    std::vector<std::shared_ptr<const lender>> lenders;
    std::vector<std::shared_ptr<const window>> windows;
  };

  std::deque<loan> open_;
};

} // namespace rdsd::rdma
