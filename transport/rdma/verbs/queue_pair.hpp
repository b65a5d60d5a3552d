#pragma once

#include "transport/rdma/verbs/cm_id.hpp"
#include "transport/rdma/verbs/completion_queue.hpp"
#include "transport/rdma/verbs/device.hpp"
#include "transport/rdma/verbs/shared_queue.hpp"

namespace rdsd::rdma {

/// How long a sender that finds no receive posted is told to wait, in InfiniBand's code.
enum class unready_delay : std::uint8_t {
  brief = 10,     // 0.32 ms
  long_wait = 22, // 20.48 ms
};

/// A reliable-connected queue pair. It keeps alive all that must outlive it.
class queue_pair final : public work_queue, public receive_queue {
public:
  /// Is told, by any thread, when the device has put the queue pair in error. On a shared queue no
  /// completion says so unless work was under way.
  using error_handler = std::function<void(failure cause)>;

  /// `id` is bound to `on`, and has no queue pair yet. Without `shared` it has a receive queue of
  /// its own, for `ring` receives.
  static result<std::shared_ptr<queue_pair>>
  create(const std::shared_ptr<cm_id>& id, const device& on,
         const std::shared_ptr<shared_queue>& shared = nullptr, const error_handler& on_error = {},
         std::size_t ring = max_credits);

  queue_pair(const queue_pair&) = delete;
  queue_pair& operator=(const queue_pair&) = delete;
  ~queue_pair() override { std::ignore = stop(); }

  std::uint32_t inline_bytes() const override { return inline_bytes_; }
  std::size_t most_pieces() const override { return most_pieces_; }
  result<> post(std::span<const send_request> chain) override;
  posted_receives post(std::span<const receive_request> chain) override;
  halting halt() override;
  bool has_left_shared_queue() const override { return has_left_; }
  bool stop() override;
  bool is_stopped() const override { return queue_ == nullptr; }

  /// For one that is connected. It only paces the peer, so a device may ignore it.
  void set_unready_delay(unready_delay delay);
  /// For both directions.
  const std::shared_ptr<completion_queue>& completions() const { return completions_; }
  /// Called by whichever thread takes the device's events.
  void on_event(ibv_event_type type);

private:
  queue_pair() = default;
  static result<std::shared_ptr<queue_pair>>
  try_to_create(std::shared_ptr<cm_id> id, const device& on, std::shared_ptr<shared_queue> shared,
                error_handler on_error, std::size_t ring);

  std::shared_ptr<ibv_pd> domain_;
  std::shared_ptr<cm_id> id_;
  std::shared_ptr<shared_queue> shared_;
  std::shared_ptr<completion_queue> completions_;
  error_handler on_error_;
  ibv_qp* queue_ = nullptr;
  std::uint32_t inline_bytes_ = 0;
  std::size_t most_pieces_ = 1;
  bool released_ = true;
  std::atomic<bool> has_left_{false};
};

} // namespace rdsd::rdma
