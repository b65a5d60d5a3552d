#include "actors/rdma/cq_poller.hpp"

#include "actors/runtime/spawn.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

struct poll_succeeded {};
struct queue_signalled {};

class cq_poller {
public:
  using handle = rt::actor_of<poll_succeeded, queue_signalled, retire>;
  static constexpr std::string_view kind = "CQ poller";

  cq_poller(rt::self<handle> self, std::shared_ptr<rdma::completion_source> source,
            rt::actor_of<work_completed> link, rt::envelope<worker_ended> ended)
      : self_(self), source_(std::move(source)), link_(std::move(link)), ended_(std::move(ended)),
        watch_(self.home(), source_->descriptor(), EPOLLIN, self.reminder<queue_signalled>()),
        hook_(self.home(), [this] { return look(); }, [this] { return park(); }) {
    hook_.start();
  }

  void on(poll_succeeded& /*message*/) { hand_over(); }

  void on(queue_signalled& /*message*/) {
    note(source_->take_events());
    note(source_->poll(batch_));
    hook_.start();
    hand_over();
  }

  void on(retire& /*message*/) { self_.quit(); }

private:
  /// A queue cannot be looked at without taking from it, so what is found waits in `batch_`.
  bool look() {
    note(source_->poll(batch_));
    const bool found = !batch_.empty() || ended_->cause;
    if (found)
      self_.tell(poll_succeeded{});
    return found;
  }

  /// Arming reports nothing that came before it, hence the second look.
  bool park() {
    note(source_->arm());
    return !look();
  }

  void hand_over() {
    if (!batch_.empty())
      rt::tell(link_, work_completed{std::exchange(batch_, {})});
    if (ended_->cause)
      self_.quit();
  }

  void note(const result<>& outcome) {
    if (!outcome)
      ended_->cause = outcome.error();
  }

  rt::self<handle> self_;
  std::shared_ptr<rdma::completion_source> source_;
  rt::actor_of<work_completed> link_;
  rt::envelope<worker_ended> ended_;
  std::vector<rdma::completion> batch_;
  rt::watch watch_;
  rt::poll_hook hook_;
};

} // namespace

rt::actor_of<retire> spawn_cq_poller(rt::loop& home,
                                     std::shared_ptr<rdma::completion_source> source,
                                     rt::actor_of<work_completed, worker_ended> link) {
  rt::envelope<worker_ended> ended{link, {}};
  return rt::spawn<cq_poller>(home, std::move(source), std::move(link), std::move(ended));
}

} // namespace rdsd
