#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <chrono>
#include <map>

namespace rdsd {

/// How many questions a node takes. An asker is a peer's address, or a local user.
class question_budget {
public:
  using time_point = std::chrono::steady_clock::time_point;
  using asker_key = std::pair<ip_address, std::uint32_t>;
  enum class ruling : std::uint8_t { take, say_busy, drop };

  /// The numbers are for each period.
  static constexpr std::chrono::milliseconds period{100};
  static constexpr std::uint32_t per_node = 2000;
  static constexpr std::uint32_t per_asker = 500;
  /// A peer's users cannot be told apart, so one of its sockets must leave room for the others.
  static constexpr std::uint32_t per_socket = 100;
  /// An asker gets this many whatever others do, and is told `busy` as often.
  static constexpr std::uint32_t assured = 20;

  ruling spend(const asker_key& asker, socket_id socket, time_point now) {
    if (now - began_ >= period) {
      began_ = now;
      taken_ = 0;
      askers_.clear();
    }
    auto& spent = askers_[asker];
    if ((spent.taken < assured || (spent.taken < per_asker && taken_ < per_node)) &&
        spent.by_socket[socket] < per_socket) {
      ++spent.by_socket[socket];
      ++spent.taken;
      ++taken_;
      return ruling::take;
    }
    if (spent.told_busy == assured)
      return ruling::drop;
    ++spent.told_busy;
    return ruling::say_busy;
  }

private:
  struct share {
    std::uint32_t taken = 0;
    std::uint32_t told_busy = 0;
    std::map<socket_id, std::uint32_t> by_socket;
  };

  time_point began_;
  std::uint32_t taken_ = 0;
  std::map<asker_key, share> askers_;
};

} // namespace rdsd
