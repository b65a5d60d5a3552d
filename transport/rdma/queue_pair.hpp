#pragma once

#include "transport/rdma/cm_id.hpp"
#include "transport/rdma/completion_queue.hpp"
#include "transport/rdma/device.hpp"

namespace rdsd::rdma {

/// A reliable-connected queue pair. It keeps alive all that must outlive it.
class queue_pair final : public work_queue {
public:
  /// `id` is bound to `on`, and has no queue pair yet.
  static result<std::shared_ptr<queue_pair>> create(std::shared_ptr<cm_id> id, const device& on);

  queue_pair(const queue_pair&) = delete;
  queue_pair& operator=(const queue_pair&) = delete;
  ~queue_pair() override { destroy(); }

  std::uint32_t inline_bytes() const override { return inline_bytes_; }
  result<> post(std::span<const send_request> chain) override;
  result<> post(std::span<const receive_request> chain) override;
  bool stop() override;
  bool is_stopped() const override { return queue_ == nullptr; }

  /// For both directions.
  const std::shared_ptr<completion_queue>& completions() const { return completions_; }

private:
  queue_pair() = default;
  void destroy();

  std::shared_ptr<ibv_pd> domain_;
  std::shared_ptr<cm_id> id_;
  std::shared_ptr<completion_queue> completions_;
  ibv_qp* queue_ = nullptr;
  std::uint32_t inline_bytes_ = 0;
  bool released_ = true;
};

} // namespace rdsd::rdma
