#pragma once

#include "actors/node_context.hpp"

namespace rdsd::management {

class counter_baselines;

/// Agent -> session. The text stays empty if the agent has failed.
struct agent_reply {
  std::string text;
};

/// Session -> agent.
struct local_request {
  std::string text;
  credentials ids;
  int pid = 0;
  bool is_operator = false;
  rt::envelope<agent_reply> reply;
};

/// Starts the management agent for the first request, and again if it has failed. It keeps what
/// must outlast that. Only the first loop may use it, and it must outlive the actors.
class office {
public:
  /// Enters itself in `first`, whose node actor has not started yet.
  explicit office(node_context& first);
  office(const office&) = delete;
  office& operator=(const office&) = delete;
  ~office();

  void submit(local_request request);
  const counter_baselines& baselines() const { return *baselines_; }

private:
  friend class agent;
  using agent_actor = rt::actor_of<local_request, question>;

  const agent_actor& running_agent();

  node_context& node_;
  std::unique_ptr<counter_baselines> baselines_;
  agent_actor agent_;
};

} // namespace rdsd::management
