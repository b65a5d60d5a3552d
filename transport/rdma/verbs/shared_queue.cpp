#include "transport/rdma/verbs/shared_queue.hpp"

#include "transport/rdma/verbs/verbs_chain.hpp"

#include <utility>

namespace rdsd::rdma {

result<std::shared_ptr<shared_queue>> shared_queue::create(std::shared_ptr<ibv_pd> domain,
                                                           std::size_t capacity) {
  std::shared_ptr<shared_queue> made{new shared_queue{std::move(domain)}};
  ibv_srq_init_attr attributes{
      .srq_context = made.get(),
      .attr = {.max_wr = static_cast<std::uint32_t>(capacity), .max_sge = 1}};
  made->queue_ = ibv_create_srq(made->domain_.get(), &attributes);
  if (made->queue_ == nullptr)
    return system_failure("cannot create an RDMA shared receive queue");
  return made;
}

posted_receives shared_queue::post(std::span<const receive_request> chain) {
  return post_receives(queue_, chain, ibv_post_srq_recv);
}

// Some devices have no limit event, and refilling by count does without it.
void shared_queue::arm_limit(std::size_t posted) {
  ibv_srq_attr attributes{.srq_limit = static_cast<std::uint32_t>(posted)};
  ibv_modify_srq(queue_, &attributes, IBV_SRQ_LIMIT);
}

void shared_queue::listen(std::function<void()> on_limit, std::function<void()> on_error) {
  const std::scoped_lock locked{lock_};
  on_limit_ = std::move(on_limit);
  on_error_ = std::move(on_error);
  if (has_failed_)
    on_error_();
}

void shared_queue::on_limit() {
  const std::scoped_lock locked{lock_};
  on_limit_();
}

void shared_queue::on_error() {
  const std::scoped_lock locked{lock_};
  has_failed_ = true;
  on_error_();
}

bool shared_queue::stop() {
  if (queue_ != nullptr)
    released_ = ibv_destroy_srq(std::exchange(queue_, nullptr)) == 0;
  return released_;
}

} // namespace rdsd::rdma
