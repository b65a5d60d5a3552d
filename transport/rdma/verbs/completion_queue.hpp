#pragma once

#include "transport/rdma/verbs/verbs_handle.hpp"
#include "transport/rdma/work_queue.hpp"

#include <infiniband/verbs.h>

namespace rdsd::rdma {

/// A verbs completion queue with an event channel of its own.
class completion_queue final : public completion_source {
public:
  static result<std::shared_ptr<completion_queue>> create(ibv_context* context, std::size_t depth);

  result<> poll(std::vector<completion>& out) override;
  result<> arm() override;
  int descriptor() const override { return channel_->fd; }
  result<> take_events() override;

  ibv_cq* get() const { return queue_.get(); }

private:
  static void destroy_channel(ibv_comp_channel* channel);

  verbs_handle<ibv_comp_channel, destroy_channel> channel_;
  verbs_handle<ibv_cq, ibv_destroy_cq> queue_;
};

} // namespace rdsd::rdma
