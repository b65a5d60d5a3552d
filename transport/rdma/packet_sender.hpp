#pragma once

#include "transport/protocol/packet.hpp"
#include "transport/rdma/credits.hpp"
#include "transport/rdma/send_slots.hpp"
#include "transport/rdma/work_queue.hpp"

#include <deque>
#include <optional>

namespace rdsd::rdma {

/// What one call of `packet_sender::post` gave to the device.
struct posted_chain {
  std::size_t sends = 0;
  std::size_t inline_sends = 0;
  std::size_t signalled_sends = 0;
  /// Sends that only grant credits.
  std::size_t grants = 0;
};

struct send_accounts {
  std::unique_ptr<buffer_account> data;
  std::unique_ptr<buffer_account> control;

  static result<send_accounts> open(const std::shared_ptr<buffer_pool>& pool);
};

/// Cuts packets into fragments and posts them, as far as credits, slots and buffers allow.
/// A data packet is destroyed once it is copied, a control packet's receipt once its send
/// completes.
class packet_sender {
public:
  using time_point = std::chrono::steady_clock::time_point;

  packet_sender(std::shared_ptr<work_queue> queue, send_accounts accounts,
                std::uint32_t fragment_payload);
  packet_sender(const packet_sender&) = delete;
  packet_sender& operator=(const packet_sender&) = delete;
  ~packet_sender() { stop(); }

  /// The packet has from 1 to `max_packet_bytes` bytes.
  void enqueue(packet content);
  /// Posts all that can go now in one chain, control packets first. A failure stops the sender.
  result<posted_chain> post(credits& balance, time_point now);
  void on_sent(std::uint64_t id) { slots_.complete(id); }
  /// Stops the queue, and then lets go of every packet and buffer.
  void stop();

  void return_borrowed();
  std::size_t queued_bytes() const { return queued_bytes_; }
  /// If packets wait: when to give up, unless a fragment of one leaves before.
  std::optional<time_point> deadline() const { return deadline_; }

private:
  struct lane_state {
    lane which;
    std::unique_ptr<buffer_account> account;
    std::deque<packet> waiting;
    /// Of the first waiting packet.
    std::uint32_t number = 0;
    std::uint32_t offset = 0;
  };

  void add_fragments(lane_state& from, credits& balance);
  /// Appends a send to the chain and returns the room for its payload, if there is a slot and a
  /// buffer for it. `receipt` is then moved into the slot.
  std::optional<std::span<std::byte>> add_send(lane_state& from, credits& balance,
                                               fragment_header header, std::size_t payload_bytes,
                                               std::shared_ptr<void>* receipt);
  void choose_signals();

  std::shared_ptr<work_queue> queue_;
  std::uint32_t fragment_payload_;
  lane_state data_;
  lane_state control_;
  send_slots slots_;
  std::vector<send_request> chain_;
  /// Where the chain's inline sends are put together.
  std::array<std::array<std::byte, max_inline_bytes>, send_queue_depth> scratch_{};
  std::size_t unsignalled_ = 0;
  std::size_t queued_bytes_ = 0;
  std::optional<time_point> deadline_;
};

} // namespace rdsd::rdma
