#pragma once

#include "actors/embedded/embedded_node.hpp"

namespace rdsd {

/// An embedded node whose loop runs inside the program's calls. One thread at a time is its driver.
/// The others leave their work in its inbox, or wait for the end of its turn.
class driven_node final : public embedded_node, public control::node_driver {
public:
  explicit driven_node(config::configuration given) : embedded_node(std::move(given)) {}

  result<> start() override;
  void stop() override;

  node_driver* driver() override { return is_here() ? this : nullptr; }

  bool ring(std::uint64_t cookie) override;
  bool poll() override;
  int run_until(const std::function<bool()>& is_done, clock::time_point until) override;

  /// Rises with each turn that had something to do.
  std::uint64_t useful_turns() const { return useful_turns_.value(); }
  bool has_ended() const override { return has_ended_; }
  /// Polls readable when a turn is due.
  int descriptor();

private:
  template <class Work>
  bool try_drive(Work work);
  bool turn(clock::duration longest);
  void finish_turn();

  /// The driver's alone. The host is null once the node has ended.
  host* host_ = nullptr;
  rt::loop* home_ = nullptr;
  clock::time_point listened_at_;
  rt::tally useful_turns_;

  /// A copy, so that its number stays the program's if the node ends by itself.
  unique_fd descriptor_;
  std::atomic<bool> has_driver_{false};
  std::atomic<bool> has_ended_{false};
  /// Set by a thread that has left something for the driver.
  std::atomic<bool> is_wanted_{false};
  /// Whether the program sleeps on the descriptor, and so needs timers to show there.
  std::atomic<bool> is_watched_{false};
  /// A futex that rises whenever a driver lets go, and how many sleep on it.
  std::atomic<std::uint32_t> turns_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

} // namespace rdsd
