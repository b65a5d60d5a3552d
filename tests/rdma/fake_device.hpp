#pragma once

#include "transport/rdma/packet_pipe.hpp"

#include <deque>
#include <string>

/// A device in memory that is as strict as hardware, and whose every step a test chooses.
namespace rdsd::rdma::test {

/// A pool on the heap, with this many bytes as its cap.
std::shared_ptr<buffer_pool> make_pool(std::size_t cap_bytes = std::size_t{64} << 20);
std::unique_ptr<buffer_account> open_account(const std::shared_ptr<buffer_pool>& pool,
                                             allowance size);

/// `size` bytes that differ for each `seed` and at each offset.
std::string pattern(std::size_t size, std::uint32_t seed = 0);
packet data_packet(std::string_view bytes);
packet control_packet(std::string_view bytes);
/// Gives `content` a receipt, and returns what expires with it.
std::weak_ptr<void> track(packet& content);

/// It fails the test if a queue overflows or a buffer is posted twice. It reads a send's buffer
/// only when transmitting, and frees an unsignalled send's entry only with a later completion.
class fake_queue final : public work_queue {
public:
  std::uint32_t inline_bytes() const override { return inline_limit; }
  result<> post(std::span<const send_request> chain) override;
  result<> post(std::span<const receive_request> chain) override;
  bool stop() override;
  bool is_stopped() const override { return stopped_; }

  bool has_unsent() const { return transmitted_ < sends_.size(); }
  /// Takes the oldest unsent send off the queue, and completes it.
  std::vector<std::byte> transmit();
  /// Fails the test if no receive is posted.
  void receive(byte_view fragment);
  std::optional<completion> next_completion();
  std::size_t posted_receives() const { return receives_.size(); }

  std::uint32_t inline_limit = max_inline_bytes;
  bool refuses_posts = false;
  bool releases_on_stop = true;
  /// Called just before the device lets go of its buffers.
  std::function<void()> before_stop;
  /// Every chain of sends so far. The bytes are no longer valid.
  std::vector<std::vector<send_request>> chains;

private:
  struct queued_send {
    send_request request;
    std::vector<std::byte> inline_copy;
  };

  void expect_unposted(const std::byte* start) const;

  std::deque<queued_send> sends_;
  std::size_t transmitted_ = 0;
  std::deque<receive_request> receives_;
  std::deque<completion> completions_;
  bool stopped_ = false;
};

/// One end of a link, wired as its three actors wire it.
struct link_end {
  link_end(std::shared_ptr<buffer_pool> buffers, allowance ring_size);
  void connect(terms theirs);

  void send(packet content);
  /// Each of these takes one step, and returns whether there was one to take.
  bool transmit_to(link_end& other);
  bool complete();
  bool refill();
  bool take_refill_answer();

  std::shared_ptr<buffer_pool> pool;
  std::shared_ptr<fake_queue> queue = std::make_shared<fake_queue>();
  std::optional<receive_ring> ring;
  terms offer;
  std::optional<packet_pipe> pipe;
  packet_sender::time_point now;
  std::optional<std::uint32_t> refill_request;
  std::optional<std::uint32_t> refill_answer;
  std::vector<std::string> received;
  std::optional<failure> error;
  std::size_t fragments_sent = 0;

private:
  void move_on();
};

struct link_pair {
  explicit link_pair(const std::shared_ptr<buffer_pool>& pool = make_pool(),
                     allowance ring_size = receive_buffers);

  static constexpr std::size_t step_kinds = 8;
  bool step(std::size_t kind);
  /// Fails the test if the ends never fall silent.
  void run_until_idle();

  link_end a;
  link_end b;
};

} // namespace rdsd::rdma::test
