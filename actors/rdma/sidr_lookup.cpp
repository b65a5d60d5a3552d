#include "actors/rdma/sidr_lookup.hpp"

#include "actors/rdma/rdma_messages.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/rdma/sidr_reply.hpp"
#include "transport/rdma/verbs/cm_id.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

struct lookup_overdue {};

/// Added to the kernel's timeouts, so that ours is the one that runs out.
constexpr std::chrono::seconds kernel_waits_longer_by{1};

/// Resolves the address and the route, sends the request, and ends with the first of a reply, a
/// fault and its deadline. The id goes with it, so the kernel drops whatever comes later.
class sidr_lookup {
public:
  using handle = rt::actor_of<cm_signalled, lookup_overdue>;
  static constexpr std::string_view kind = "SIDR lookup";

  sidr_lookup(rt::self<handle> self, node_context& node, sidr_plan plan)
      : self_(self), node_(node), plan_(std::move(plan)),
        deadline_(self.home(), self.reminder<lookup_overdue>()) {
    plan_.reply->error = {EIO, "the daemon's lookup has failed"};
    auto id = rdma::cm_id::dial(plan_.from, {plan_.to, rdma::sidr_port},
                                plan_.patience + kernel_waits_longer_by, rdma::cm_dialect::sidr);
    if (!id) {
      end(id.error());
      return;
    }
    id_ = std::move(*id);
    watch_.emplace(self.home(), id_->descriptor(), EPOLLIN, self.reminder<cm_signalled>());
    deadline_.start(plan_.patience);
  }

  void on(cm_signalled& /*message*/) {
    if (!plan_.reply)
      return;
    const auto event = id_->next_event();
    if (!event)
      return end(event.error());
    if (const auto& news = *event)
      if (const auto advanced = advance(*news); !advanced)
        end(advanced.error());
  }

  void on(lookup_overdue& /*message*/) {
    if (plan_.reply)
      end({ETIMEDOUT, "no answer from " + to_string(plan_.to) + " over SIDR"});
  }

private:
  result<> advance(const rdma::cm_event& news) {
    if (news.type == RDMA_CM_EVENT_ADDR_RESOLVED) {
      if (id_->get()->verbs->device->transport_type != IBV_TRANSPORT_IB)
        return failure{ENODEV, "only InfiniBand and RoCE devices have SIDR"};
      return id_->resolve_route(plan_.patience + kernel_waits_longer_by);
    }
    if (news.type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
      node_.counters.add(counter::sidr_requests_sent);
      return id_->connect(plan_.query);
    }
    const bool is_reply = news.type == RDMA_CM_EVENT_ESTABLISHED ||
                          (news.type == RDMA_CM_EVENT_UNREACHABLE && news.status > 0);
    if (!is_reply) {
      const auto cause = news.as_failure();
      return failure{cause.code == ETIMEDOUT ? EHOSTUNREACH : cause.code, cause.text};
    }
    const auto answer = rdma::answer_in_sidr_reply(news.status, news.private_data);
    if (!answer)
      return answer.error();
    end({0, {reinterpret_cast<const char*>(answer->data()), answer->size()}});
    return {};
  }

  void end(failure ending) {
    if (ending.code == ENETDOWN) // To a client, that means that its daemon is away.
      ending.code = ENETUNREACH;
    plan_.reply->error = std::move(ending);
    plan_.reply.send();
    self_.quit();
  }

  rt::self<handle> self_;
  node_context& node_;
  sidr_plan plan_;
  std::shared_ptr<rdma::cm_id> id_;
  std::optional<rt::watch> watch_;
  rt::timer deadline_;
};

} // namespace

void spawn_sidr_lookup(node_context& node, sidr_plan plan) {
  rt::spawn<sidr_lookup>(*node.home, std::ref(node), std::move(plan));
}

} // namespace rdsd
