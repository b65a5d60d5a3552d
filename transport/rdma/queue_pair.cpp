#include "transport/rdma/queue_pair.hpp"

#include <array>
#include <cassert>

namespace rdsd::rdma {
namespace {

/// Links a chain of at most `Depth` work requests, and posts it. `finish` fills in what is
/// particular to sends or receives.
template <class WorkRequest, std::size_t Depth, class Request>
int post_chain(ibv_qp* queue, std::span<const Request> chain, auto post, auto finish) {
  assert(!chain.empty() && chain.size() <= Depth);
  if (queue == nullptr)
    return ENOTCONN;
  std::array<ibv_sge, Depth> pieces;
  std::array<WorkRequest, Depth> requests;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    pieces[i] = {reinterpret_cast<std::uintptr_t>(chain[i].bytes.data()),
                 static_cast<std::uint32_t>(chain[i].bytes.size()), chain[i].key};
    requests[i] = {.wr_id = chain[i].id,
                   .next = i + 1 < chain.size() ? &requests[i + 1] : nullptr,
                   .sg_list = &pieces[i],
                   .num_sge = 1};
    finish(requests[i], chain[i]);
  }
  WorkRequest* refused = nullptr;
  return post(queue, requests.data(), &refused);
}

} // namespace

result<std::shared_ptr<queue_pair>> queue_pair::create(std::shared_ptr<cm_id> id,
                                                       const device& on) {
  auto completions = completion_queue::create(on.context, completion_queue_depth);
  if (!completions)
    return completions.error();
  std::shared_ptr<queue_pair> made{new queue_pair};
  made->domain_ = on.domain;
  made->id_ = std::move(id);
  made->completions_ = std::move(*completions);
  // Verbs cannot tell how much a device takes inline; it can only be tried.
  for (const std::uint32_t wanted : {max_inline_bytes, 96U, 48U, 0U}) {
    ibv_qp_init_attr attributes{.send_cq = made->completions_->get(),
                                .recv_cq = made->completions_->get(),
                                .cap = {.max_send_wr = send_queue_depth,
                                        .max_recv_wr = receive_buffers.most,
                                        .max_send_sge = 1,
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
  const int code = post_chain<ibv_send_wr, send_queue_depth>(
      queue_, chain, ibv_post_send, [](ibv_send_wr& out, const send_request& in) {
        out.opcode = IBV_WR_SEND;
        out.send_flags = (in.is_inline ? unsigned{IBV_SEND_INLINE} : 0U) |
                         (in.signalled ? unsigned{IBV_SEND_SIGNALED} : 0U);
      });
  return code == 0 ? result<>{} : system_failure("cannot post RDMA sends", code);
}

result<> queue_pair::post(std::span<const receive_request> chain) {
  const int code = post_chain<ibv_recv_wr, receive_buffers.most>(
      queue_, chain, ibv_post_recv, [](ibv_recv_wr& /*out*/, const receive_request& /*in*/) {});
  return code == 0 ? result<>{} : system_failure("cannot post RDMA receives", code);
}

bool queue_pair::stop() {
  destroy();
  return released_;
}

// Disconnecting puts the queue pair in error and tells the peer. Once destroying it has returned,
// the device touches none of its buffers, whether or not their completions were seen.
void queue_pair::destroy() {
  if (queue_ == nullptr)
    return;
  rdma_disconnect(id_->get());
  released_ = ibv_destroy_qp(std::exchange(queue_, nullptr)) == 0;
  id_->get()->qp = nullptr;
}

} // namespace rdsd::rdma
