#pragma once

#include "integration/bench/board.hpp"

#include <string>
#include <vector>

namespace rdsd::bench {

/// What one worker is in its run.
struct part {
  board& shared;
  bool is_sender;
  std::size_t index;

  const workload& work() const { return shared.work; }
  seat& own() const { return (is_sender ? shared.senders : shared.receivers).at(index); }
  std::string own_name() const { return own().name.data(); }

  /// Those whom a sender sends to. A receiver has none.
  std::vector<std::string> receiver_names() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; is_sender && i < work().receivers; ++i)
      names.emplace_back(shared.receivers.at(i).name.data());
    return names;
  }
};

/// Each plays a part from start to end over its library, and throws on any failure.
void play_over_rdsd(const part& me);
void play_over_libc(const part& me);
void play_over_zeromq(const part& me);
void play_over_nng(const part& me);
void play_over_tcp(const part& me);

} // namespace rdsd::bench
