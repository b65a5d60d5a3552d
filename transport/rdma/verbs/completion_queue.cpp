#include "transport/rdma/verbs/completion_queue.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace rdsd::rdma {
namespace {

completion translate(const ibv_wc& entry) {
  // Only the id and the status mean anything after an error.
  if (entry.status != IBV_WC_SUCCESS)
    return {completion::kind::failed, entry.wr_id, 0, ibv_wc_status_str(entry.status)};
  if ((entry.opcode & IBV_WC_RECV) != 0)
    return {completion::kind::received, entry.wr_id, entry.byte_len};
  return {completion::kind::sent, entry.wr_id};
}

} // namespace

result<std::shared_ptr<completion_queue>> completion_queue::create(ibv_context* context,
                                                                   std::size_t depth) {
  auto made = std::make_shared<completion_queue>();
  made->channel_.reset(ibv_create_comp_channel(context));
  if (made->channel_ && fcntl(made->descriptor(), F_SETFL, O_NONBLOCK) == 0)
    made->queue_.reset(
        ibv_create_cq(context, static_cast<int>(depth), nullptr, made->channel_.get(), 0));
  if (!made->queue_)
    return system_failure("cannot create an RDMA completion queue");
  return made;
}

// The queue of a removed device may refuse to be destroyed, and then its channel does too.
void completion_queue::destroy_channel(ibv_comp_channel* channel) {
  if (ibv_destroy_comp_channel(channel) != 0)
    close(channel->fd);
}

result<> completion_queue::poll(std::vector<completion>& out) {
  constexpr int batch = 32;
  std::array<ibv_wc, batch> entries;
  // This ends: nothing is posted meanwhile.
  for (int count = batch; count == batch;) {
    count = ibv_poll_cq(queue_.get(), batch, entries.data());
    if (count < 0)
      return failure{EIO, "cannot poll the RDMA completion queue"};
    for (const auto& each : std::span{entries}.first(static_cast<std::size_t>(count)))
      out.push_back(translate(each));
  }
  return {};
}

result<> completion_queue::arm() {
  if (const int code = ibv_req_notify_cq(queue_.get(), 0); code != 0)
    return system_failure("cannot arm the RDMA completion queue", code);
  return {};
}

result<> completion_queue::take_events() {
  ibv_cq* source = nullptr;
  void* unused = nullptr;
  // One is enough: the descriptor stays readable if there are more.
  if (ibv_get_cq_event(channel_.get(), &source, &unused) == 0)
    ibv_ack_cq_events(source, 1);
  else if (errno != EAGAIN && errno != EINTR)
    return system_failure("cannot read RDMA completion events");
  return {};
}

} // namespace rdsd::rdma
