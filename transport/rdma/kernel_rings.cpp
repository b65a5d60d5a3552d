#include "transport/rdma/kernel_rings.hpp"

namespace rdsd::rdma {

static_assert(kernel_rings::sending_buffers * kernel_rings::frames_per_buffer == send_queue_depth);

kernel_rings::kernel_rings(std::shared_ptr<work_queue> sends,
                           std::shared_ptr<receive_queue> receives,
                           std::unique_ptr<buffer_account> account, std::size_t receiving)
    : sends_(std::move(sends)), receives_(std::move(receives)), account_(std::move(account)),
      buffers_(receiving + sending_buffers), receive_frames_(receiving * frames_per_buffer) {
  for (auto& each : buffers_)
    each = account_->take();
}

kernel_rings::~kernel_rings() {
  if (!sends_->stop())
    for (auto& each : buffers_)
      each.abandon();
}

result<std::size_t> kernel_rings::refill() {
  std::size_t chains = 0;
  for (const auto end = received_ + receive_frames_; receives_posted_ < end; ++chains) {
    std::array<receive_request, max_receive_chain> requests;
    const auto chain = std::span{requests}.first(std::min(requests.size(), end - receives_posted_));
    for (auto& each : chain) {
      const auto frame = receives_posted_++ % receive_frames_;
      each = {receive_mark | frame, bytes_of(frame), buffer_of(frame).key()};
    }
    if (const auto posted = receives_->post(chain); !posted.verdict)
      return posted.verdict.error();
  }
  return chains;
}

byte_view kernel_rings::on_received(std::uint32_t size) {
  return bytes_of(received_++ % receive_frames_).first(size);
}

result<kernel_rings::chain_summary> kernel_rings::post(frame_cutter& frames) {
  const auto can_go_on = [&] {
    return !frames.is_empty() && posted_ - completed_ < send_queue_depth;
  };
  chain_summary chain;
  if (!can_go_on())
    return chain;
  std::array<send_request, send_queue_depth> requests;
  while (can_go_on()) {
    const auto place = receive_frames_ + posted_ % send_queue_depth;
    const auto frame = frames.cut(bytes_of(place));
    auto& send = requests.at(chain.sends++);
    send.id = posted_++;
    send.list[0] = {bytes_of(place).first(frame.size), buffer_of(place).key()};
    send.piece_count = 1;
    send.is_inline = frame.size <= sends_->inline_bytes();
    send.signalled = posted_ % signal_interval == 0 || !can_go_on();
    send.is_solicited = frame.is_solicited;
    chain.inline_sends += send.is_inline ? 1 : 0;
    chain.signalled_sends += send.signalled ? 1 : 0;
    chain.bytes += frame.size;
  }
  if (const auto posted = sends_->post(std::span{requests}.first(chain.sends)); !posted)
    return posted.error();
  return chain;
}

std::span<std::byte, kernel_frame_bytes> kernel_rings::bytes_of(std::size_t frame) const {
  const auto offset = frame % frames_per_buffer * kernel_frame_bytes;
  return buffer_of(frame).bytes().subspan(offset).first<kernel_frame_bytes>();
}

} // namespace rdsd::rdma
