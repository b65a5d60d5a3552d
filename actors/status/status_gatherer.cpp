#include "actors/status/status_gatherer.hpp"

#include "actors/runtime/spawn.hpp"
#include "actors/status/answer_count.hpp"
#include "actors/status/classes_json.hpp"

namespace rdsd {
namespace {

class status_gatherer {
public:
  using handle = rt::actor_of<status_part, answers_due>;
  static constexpr std::string_view kind = "status gatherer";

  status_gatherer(rt::self<handle> self, node_context& node, user_ledger& clients,
                  std::function<void(node_snapshot)> done)
      : self_(self), node_(node), clients_(clients), done_(std::move(done)) {
    answers_.expect_due();
    rt::tell(node.node, status_request{self.handle(), {self.handle(), {}}});
  }

  void on(status_part& message) {
    add_part(status_, message);
    if (answers_.take_answer())
      finish();
  }

  void on(answers_due& message) {
    if (answers_.take_due(message.count))
      finish();
  }

private:
  void finish() {
    status_.clients = clients_.describe(std::nullopt);
    add_up_classes(status_, node_.settings.classes, describe_loops(node_));
    done_({std::move(status_), sum_of(describe_loops(node_)), node_.settings.limits, node_.node_id,
           node_.starts, node_.rdma_unavailable.empty()});
    self_.quit();
  }

  rt::self<handle> self_;
  node_context& node_;
  user_ledger& clients_;
  std::function<void(node_snapshot)> done_;
  node_status status_;
  answer_count answers_;
};

} // namespace

void add_part(node_status& status, status_part& part) {
  if (auto* socket = std::get_if<socket_status>(&part.content))
    status.sockets.push_back(std::move(*socket));
  else if (auto* connection = std::get_if<connection_status>(&part.content))
    status.connections.push_back(std::move(*connection));
  else if (auto* peer = std::get_if<peer_status>(&part.content))
    status.peers.push_back(std::move(*peer));
  else if (auto* events = std::get_if<std::shared_ptr<const events_status>>(&part.content))
    status.events = std::move(*events);
  else if (auto* services = std::get_if<std::vector<service_status>>(&part.content))
    status.services = std::move(*services);
  else if (auto* rails = std::get_if<std::vector<rail>>(&part.content))
    status.rails = std::move(*rails);
  else if (auto* users = std::get_if<std::vector<user_status>>(&part.content))
    status.users = std::move(*users);
  else if (auto* partitions = std::get_if<std::vector<partition_status>>(&part.content))
    status.partitions = std::move(*partitions);
}

std::vector<loop_status> describe_loops(const node_context& node) {
  std::vector<loop_status> loops;
  loops.reserve(node.commons->loops.size());
  for (const auto* each : node.commons->loops)
    loops.push_back(
        {&each->counters, each->home->messages.value(), each->home->messages_from_outside.value()});
  return loops;
}

void spawn_status_gatherer(node_context& first, user_ledger& clients,
                           std::function<void(node_snapshot)> done) {
  rt::spawn<status_gatherer>(*first.home, std::ref(first), std::ref(clients), std::move(done));
}

} // namespace rdsd
