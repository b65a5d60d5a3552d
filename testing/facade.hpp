#pragma once

#include "api/control/local_node.hpp"
#include "api/control/simulation.hpp"
#include "testing/scheduler.hpp"
#include "testing/stage.hpp"

namespace rdsd::sim {

inline constexpr std::size_t no_node = SIZE_MAX;
/// The one that the calling thread is on.
inline thread_local std::size_t current_node = no_node;

/// A simulated cluster as the client library sees it: a local node for each node, one more for
/// threads that are on none, and one driver for them all. Its sockets keep it alive.
class facade final : public control::simulation,
                     public control::node_driver,
                     public std::enable_shared_from_this<facade> {
public:
  facade(std::size_t node_count, std::uint64_t seed);

  /// Puts it in the way of the library's calls. False if something else is there.
  [[nodiscard]] bool install();
  /// Ends the programs and the nodes, and gives the library its daemons and its clock back.
  void withdraw();

  stage& nodes() { return stage_; }
  scheduler& threads() { return scheduler_; }

  time_point now() const override { return stage_.now(); }
  time_point end_of_patience() const override { return scheduler_.end_of_patience(); }
  std::string current_path() const override { return path_of(current_node); }

  bool ring(std::uint64_t cookie) override;
  /// Nothing happens in a call that does not wait.
  bool poll() override { return false; }
  int run_until(const std::function<bool()>& is_done, time_point until) override {
    return scheduler_.wait(is_done, until);
  }
  bool has_ended() const override { return stage_.has_ended(); }

private:
  class entrance;

  std::string path_of(std::size_t node) const;

  std::size_t node_count_;
  std::string path_;
  stage stage_;
  scheduler scheduler_{stage_};
  std::vector<std::shared_ptr<control::local_node>> entrances_;
};

} // namespace rdsd::sim
