#pragma once

#include "integration/bench/board.hpp"
#include "integration/bench/trials/meters.hpp"
#include "integration/harness/child_process.hpp"

#include <deque>
#include <span>

namespace rdsd::bench {

/// Where a worker runs.
struct place {
  /// See `seat::name`.
  std::string name;
  harness::environment_changes environment;
};

/// The workers of one run. Every call throws if one of them has failed.
class crew {
public:
  /// Returns once the warm-up is over. `places` has the senders' and then the receivers'.
  crew(const workload& work, carrier via, const std::vector<place>& places);

  processes pids() const;
  /// By all receivers, so far.
  double received() const;

  /// Starts the measured part, and returns when it has lasted long enough. The traffic goes on.
  void measure();
  /// Stops the traffic, and checks that all of it has arrived.
  latencies finish();

private:
  void start(std::string_view role, std::span<seat> seats, std::span<const place> places);
  void await(std::string_view what, const std::function<bool()>& condition);
  void await(std::span<const seat> seats, stage wanted);

  harness::scratch_folder folder_;
  std::shared_ptr<board> board_ = open_board(folder_.path() / "board");
  std::span<seat> senders_;
  std::span<seat> receivers_;
  std::deque<harness::child_process> workers_;
};

} // namespace rdsd::bench
