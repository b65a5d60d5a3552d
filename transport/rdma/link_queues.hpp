#pragma once

#include "transport/rdma/doorway.hpp"
#include "transport/rdma/packet_pipe.hpp"

namespace rdsd::rdma {

/// All of a link that its device may touch, and the way to take that from the device safely. It
/// outlives the link's actors if need be. Whoever polls does it through this, so that no buffer is
/// lost with a completion that was never handled.
///
/// A queue pair on a shared receive queue may have taken a buffer that only its completion names.
/// So it is halted first, and destroyed once the device says that it has finished with the queue
/// (*last WQE reached*). Soft-RoCE never says that: there, a marker send is awaited, and a little
/// more.
class link_queues final : public completion_source {
public:
  using time_point = std::chrono::steady_clock::time_point;

  link_queues(std::shared_ptr<work_queue> queue, std::shared_ptr<completion_source> completions,
              std::unique_ptr<receive_seat> seat, send_memory sending)
      : queue_(std::move(queue)), completions_(std::move(completions)), seat_(std::move(seat)),
        sending_(std::move(sending)) {}
  link_queues(const link_queues&) = delete;
  link_queues& operator=(const link_queues&) = delete;
  ~link_queues() override { finish(); }

  result<> poll(std::vector<completion>& out) override;
  result<> arm() override { return completions_->arm(); }
  int descriptor() const override { return completions_->descriptor(); }
  result<> take_events() override { return completions_->take_events(); }

  /// For a link that is about to halt: adds the cause of the first failed completion, which the
  /// device's report of the queue pair's end may overtake.
  failure explain(failure reported);

  /// Keeps the link's place for as long as it has buffers. A stranger is lent none until `vouch`.
  void keep(std::unique_ptr<doorway::ticket> admitted);
  /// Not after `halt`.
  void vouch();

  /// What to offer the peer. Empty until the seat has been woken, if its buffers are not posted.
  std::optional<terms> make_offer();
  /// From now on the peer may be sending.
  void expect_traffic() { has_traffic_ = true; }
  packet_pipe& open_pipe(terms theirs);
  /// Not after `halt`.
  receive_pool& pool() const { return seat_->pool(); }

  /// Ends the link, and drops the packets that wait. The pipe must not be used any more.
  void halt(time_point now);
  /// Halts, and goes as far as it can. Call it again until it returns true. The pool is audited
  /// then. If a buffer is likely to have been lost, it closes the pool, whose memory then comes
  /// back as a whole.
  [[nodiscard]] bool detach(time_point now);

private:
  void finish();

  std::shared_ptr<work_queue> queue_;
  std::shared_ptr<completion_source> completions_;
  std::unique_ptr<receive_seat> seat_;
  std::unique_ptr<doorway::ticket> ticket_;
  /// Held here until there is a pipe.
  send_memory sending_;
  std::optional<packet_pipe> pipe_;
  std::optional<time_point> give_up_at_;
  std::string_view first_fault_;
  bool has_traffic_ = false;
  bool has_seen_marker_ = false;
  bool is_flushed_ = false;
  bool may_have_lost_completions_ = false;
};

} // namespace rdsd::rdma
