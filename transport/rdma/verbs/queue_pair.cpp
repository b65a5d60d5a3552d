#include "transport/rdma/verbs/queue_pair.hpp"

#include "transport/rdma/verbs/locked_memory.hpp"
#include "transport/rdma/verbs/verbs_chain.hpp"

namespace rdsd::rdma {

// An adapter locks the memory of its queues, for which windows make way.
result<std::shared_ptr<queue_pair>> queue_pair::create(const std::shared_ptr<cm_id>& id,
                                                       const device& on,
                                                       const std::shared_ptr<shared_queue>& shared,
                                                       const error_handler& on_error,
                                                       std::size_t ring) {
  auto made = try_to_create(id, on, shared, on_error, ring);
  if (made || made.error().code != ENOMEM)
    return made;
  on.windows->shed();
  made = try_to_create(id, on, shared, on_error, ring);
  return made || made.error().code != ENOMEM ? made : naming_the_limit(made.error());
}

result<std::shared_ptr<queue_pair>> queue_pair::try_to_create(std::shared_ptr<cm_id> id,
                                                              const device& on,
                                                              std::shared_ptr<shared_queue> shared,
                                                              error_handler on_error,
                                                              std::size_t ring) {
  auto completions =
      completion_queue::create(on.context, completion_queue_depth - max_credits + ring);
  if (!completions)
    return completions.error();
  std::shared_ptr<queue_pair> made{new queue_pair};
  made->domain_ = on.domain;
  made->most_pieces_ = on.most_pieces;
  made->shared_ = std::move(shared);
  made->on_error_ = std::move(on_error);
  made->id_ = std::move(id);
  made->completions_ = std::move(*completions);
  // Verbs cannot tell how much a device takes inline; it can only be tried.
  for (const std::uint32_t wanted : {max_inline_bytes, 96U, 48U, 0U}) {
    ibv_qp_init_attr attributes{
        .qp_context = made.get(),
        .send_cq = made->completions_->get(),
        .recv_cq = made->completions_->get(),
        .srq = made->shared_ ? made->shared_->get() : nullptr,
        .cap = {.max_send_wr = send_queue_depth + 1,
                .max_recv_wr = made->shared_ ? 0 : static_cast<std::uint32_t>(ring),
                .max_send_sge = static_cast<std::uint32_t>(on.most_pieces),
                .max_recv_sge = 1,
                .max_inline_data = wanted},
        .qp_type = IBV_QPT_RC};
    if (rdma_create_qp(made->id_->get(), on.domain.get(), &attributes) == 0) {
      made->queue_ = made->id_->get()->qp;
      made->inline_bytes_ = attributes.cap.max_inline_data;
      return made;
    }
  }
  return system_failure("cannot create an RDMA queue pair");
}

result<> queue_pair::post(std::span<const send_request> chain) {
  assert(queue_ != nullptr && !chain.empty() && chain.size() <= send_queue_depth);
  std::array<std::array<ibv_sge, max_send_pieces>, send_queue_depth> entries;
  std::array<ibv_send_wr, send_queue_depth> requests;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    const auto& send = chain[i];
    std::ranges::transform(send.pieces(), entries[i].begin(),
                           [](const send_piece& each) { return entry_for(each.bytes, each.key); });
    requests[i] = {.wr_id = send.id,
                   .next = i + 1 < chain.size() ? &requests[i + 1] : nullptr,
                   .sg_list = entries[i].data(),
                   .num_sge = static_cast<int>(send.piece_count),
                   .opcode = IBV_WR_SEND,
                   .send_flags = (send.is_inline ? unsigned{IBV_SEND_INLINE} : 0U) |
                                 (send.is_solicited ? unsigned{IBV_SEND_SOLICITED} : 0U) |
                                 (send.signalled ? unsigned{IBV_SEND_SIGNALED} : 0U)};
  }
  ibv_send_wr* refused = nullptr;
  // Providers differ in the sign of the code.
  const int code = ibv_post_send(queue_, requests.data(), &refused);
  return code == 0 ? result<>{} : system_failure("cannot post RDMA sends", std::abs(code));
}

posted_receives queue_pair::post(std::span<const receive_request> chain) {
  return post_receives(queue_, chain, ibv_post_recv);
}

void queue_pair::set_unready_delay(unready_delay delay) {
  ibv_qp_attr changed{.qp_state = IBV_QPS_RTS, .min_rnr_timer = static_cast<std::uint8_t>(delay)};
  ibv_modify_qp(queue_, &changed, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER);
}

void queue_pair::on_event(ibv_event_type type) {
  if (type == IBV_EVENT_QP_LAST_WQE_REACHED)
    has_left_ = true;
  if (on_error_)
    on_error_({EIO, std::string{"the RDMA queue pair has failed: "} + ibv_event_type_str(type)});
}

// If it cannot be put in error, no marker completes, and whoever waits for one gives up in time.
work_queue::halting queue_pair::halt() {
  if (!shared_ || queue_ == nullptr) {
    std::ignore = stop();
    return halting::with_marker;
  }
  rdma_disconnect(id_->get());
  ibv_qp_attr in_error{.qp_state = IBV_QPS_ERR};
  const send_request marker{.id = marker_id, .signalled = true};
  if (ibv_modify_qp(queue_, &in_error, IBV_QP_STATE) == 0 && !post(std::span{&marker, 1}))
    return halting::without_marker;
  return halting::with_marker;
}

// Disconnecting puts the queue pair in error and tells the peer. Once destroying it has returned,
// the device touches none of its buffers, whether or not their completions were seen.
bool queue_pair::stop() {
  if (queue_ != nullptr) {
    rdma_disconnect(id_->get());
    released_ = ibv_destroy_qp(std::exchange(queue_, nullptr)) == 0;
    id_->get()->qp = nullptr;
  }
  return released_;
}

} // namespace rdsd::rdma
