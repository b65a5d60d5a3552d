#pragma once

#include "transport/rdma/work_queue.hpp"

#include <infiniband/verbs.h>

#include <functional>
#include <memory>
#include <mutex>

namespace rdsd::rdma {

/// A verbs shared receive queue.
class shared_queue final : public receive_queue {
public:
  static result<std::shared_ptr<shared_queue>> create(std::shared_ptr<ibv_pd> domain,
                                                      std::size_t capacity);

  shared_queue(const shared_queue&) = delete;
  shared_queue& operator=(const shared_queue&) = delete;
  ~shared_queue() override { std::ignore = stop(); }

  posted_receives post(std::span<const receive_request> chain) override;
  void arm_limit(std::size_t posted) override;
  bool stop() override;
  bool is_stopped() const override { return queue_ == nullptr; }

  ibv_srq* get() const { return queue_; }

  /// The last two are called by whichever thread takes the device's events, and pass them on.
  void listen(std::function<void()> on_limit, std::function<void()> on_error);
  void on_limit();
  void on_error();

private:
  explicit shared_queue(std::shared_ptr<ibv_pd> domain) : domain_(std::move(domain)) {}

  std::shared_ptr<ibv_pd> domain_;
  ibv_srq* queue_ = nullptr;
  bool released_ = true;
  /// Guards the rest.
  std::mutex lock_;
  std::function<void()> on_limit_ = [] {};
  std::function<void()> on_error_ = [] {};
  bool has_failed_ = false;
};

} // namespace rdsd::rdma
