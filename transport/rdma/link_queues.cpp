#include "transport/rdma/link_queues.hpp"

namespace rdsd::rdma {

result<> link_queues::poll(std::vector<completion>& out) {
  if (!seat_)
    return {};
  const auto before = out.size();
  auto polled = completions_->poll(out);
  // Only a peer that ignores its credits can fill the queue.
  if (!polled || out.size() - before >= completion_queue_depth)
    may_have_lost_completions_ = true;
  for (const auto& each : std::span{out}.subspan(before)) {
    if ((each.id & receive_mark) != 0)
      seat_->hold(each.id);
    if (each.what == completion::kind::failed && first_fault_.empty())
      first_fault_ = each.cause;
    has_seen_marker_ = has_seen_marker_ || each.id == marker_id;
  }
  return polled;
}

failure link_queues::explain(failure reported) {
  std::vector<completion> ignored;
  std::ignore = poll(ignored);
  if (!first_fault_.empty())
    reported.text += ", after a transfer failed: " + std::string{first_fault_};
  return reported;
}

void link_queues::keep(std::unique_ptr<doorway::ticket> admitted) {
  ticket_ = std::move(admitted);
  seat_->set_stranger(ticket_->is_stranger());
}

void link_queues::vouch() {
  ticket_->vouch();
  seat_->set_stranger(false);
}

std::optional<terms> link_queues::make_offer() {
  seat_->top_up();
  if (seat_->holds_up_sending() || !seat_->is_grant_due())
    return std::nullopt;
  fragment_header granted;
  seat_->announce(granted);
  return terms{granted.credits, buffer_bytes};
}

packet_pipe& link_queues::open_pipe(terms theirs) {
  expect_traffic();
  return pipe_.emplace(queue_, std::move(sending_), *seat_, theirs);
}

void link_queues::halt(time_point now) {
  if (give_up_at_)
    return;
  give_up_at_ = now + detach_timeout;
  if (pipe_)
    pipe_->sender().stop();
  if (has_traffic_ && queue_->halt() == work_queue::halting::without_marker) {
    is_flushed_ = true;
    give_up_at_ = now + flush_grace;
  }
  if (!has_traffic_ || queue_->is_stopped())
    finish();
}

bool link_queues::detach(time_point now) {
  halt(now);
  if (!seat_)
    return true;
  // Asked first, since its completions precede it.
  const bool is_reported = queue_->has_left_shared_queue();
  std::vector<completion> ignored;
  std::ignore = poll(ignored);
  // A peer that ignored its credits may have filled buffers that other links are waiting for.
  seat_->release_all();
  if (has_seen_marker_ && !std::exchange(is_flushed_, true)) {
    if (pipe_)
      pipe_->sender().release(true);
    give_up_at_ = now + flush_grace;
  }
  if (!is_reported && give_up_at_ > now)
    return false;
  may_have_lost_completions_ = may_have_lost_completions_ || !(is_reported || is_flushed_);
  finish();
  return true;
}

void link_queues::finish() {
  if (!seat_)
    return;
  const auto pool = seat_->pool().shared_from_this();
  if (!queue_->stop() || may_have_lost_completions_)
    pool->close();
  pipe_.reset();
  sending_ = {};
  seat_.reset();
  if (has_traffic_)
    pool->audit();
  ticket_.reset();
}

} // namespace rdsd::rdma
