#pragma once

#include "transport/protocol/wire/packet.hpp"
#include "transport/rdma/credits.hpp"
#include "transport/rdma/gather_list.hpp"
#include "transport/rdma/loans.hpp"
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
  /// Of packets: what the device reads from senders' channels, and what was copied for it.
  std::size_t zero_copy_bytes = 0;
  std::size_t copied_bytes = 0;
  /// Packets are left that wait for credits.
  bool lacks_credits = false;
};

/// The memory that a link sends from.
struct send_memory {
  std::unique_ptr<buffer_account> buffers;
  std::shared_ptr<channel_windows> windows;
};

/// Cuts packets into fragments and posts them, as far as credits, slots and buffers allow.
/// Borrowed bytes are sent from where they lie if there is a window for them, and the rest is
/// copied. A data packet's receipt is released once the device needs none of its bytes, and a
/// control packet's once its send completes.
class packet_sender {
public:
  using time_point = std::chrono::steady_clock::time_point;

  packet_sender(std::shared_ptr<work_queue> queue, send_memory memory,
                std::uint32_t fragment_payload);
  packet_sender(const packet_sender&) = delete;
  packet_sender& operator=(const packet_sender&) = delete;
  ~packet_sender() { release(queue_->stop()); }

  /// The packet has from 1 to `max_packet_bytes` bytes.
  void enqueue(packet content);
  /// Posts all that can go now in one chain, control packets first. After a failure, stop the
  /// sender.
  result<posted_chain> post(credits& balance, time_point now);
  void on_sent(std::uint64_t id) {
    slots_.complete(id);
    loans_.complete(id);
  }
  /// Drops the packets that wait, and takes no more.
  void stop();
  /// Lets go of all that was posted, once the queue has ended. See `send_slots::fail_all`.
  void release(bool device_has_let_go);

  /// Copies what has not been posted yet.
  void return_borrowed(time_point now);
  std::size_t queued_bytes() const { return queued_bytes_; }
  /// What the device has yet to get across, but for inline sends.
  std::size_t posted_bytes() const { return slots_.buffered_bytes(); }
  /// If packets wait: when to give up, unless a fragment of one leaves before.
  std::optional<time_point> deadline() const { return deadline_; }
  /// If the device still reads bytes that were to be returned: when to stop it.
  std::optional<time_point> recall_deadline() const;

private:
  struct strand_state {
    strand which;
    std::deque<packet> waiting;
    /// Of the first waiting packet.
    std::uint32_t number = 0;
    std::uint32_t offset = 0;
  };

  void add_fragments(strand_state& from, credits& balance);
  /// Appends a send with its header to the chain, if there is a slot and a buffer for it.
  /// `receipt` is then moved into the slot.
  std::optional<gather_list> add_send(strand_state& from, credits& balance, fragment_header header,
                                      std::size_t payload_bytes, std::shared_ptr<void>* receipt);
  /// Each adds bytes of the strand's first packet to the chain's last send. The second takes as
  /// many as can go one way, and returns how many.
  void add_payload(const strand_state& from, std::size_t length, gather_list& out);
  std::size_t add_piece(const strand_state& from, byte_view bytes, bool ends_send,
                        gather_list& out);
  void choose_signals();

  std::shared_ptr<work_queue> queue_;
  std::uint32_t fragment_payload_;
  send_memory memory_;
  strand_state data_{strand::data};
  strand_state control_{strand::control};
  send_slots slots_;
  loans loans_;
  posted_chain posted_;
  std::vector<send_request> chain_;
  /// Where the chain's inline sends are put together.
  std::array<std::array<std::byte, max_inline_bytes>, send_queue_depth> scratch_{};
  std::size_t unsignalled_ = 0;
  std::size_t queued_bytes_ = 0;
  std::size_t queued_fragments_ = 0;
  bool is_stopped_ = false;
  std::optional<time_point> deadline_;
};

} // namespace rdsd::rdma
