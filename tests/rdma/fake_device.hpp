#pragma once

#include "transport/rdma/link_queues.hpp"

#include <deque>
#include <string>

/// A device in memory that is as strict as hardware, and whose every step a test chooses.
namespace rdsd::rdma::test {

/// The payload of a full fragment.
inline constexpr std::uint32_t full = buffer_bytes - fragment_header_bytes;

std::shared_ptr<memory_budget> make_budget(std::size_t cap_bytes = std::size_t{64} << 20);
/// Each window that it registers has a key of its own, above that of a pool.
std::shared_ptr<channel_windows>
make_windows(std::shared_ptr<memory_budget> budget = make_budget());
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

/// Lends its text, as a channel lends payload.
struct text_lender : lender, std::enable_shared_from_this<text_lender> {
  explicit text_lender(std::string content) : text(std::move(content)) {}
  byte_view bytes() const { return std::as_bytes(std::span{text}); }
  lent_area area() const override { return {bytes(), weak_from_this()}; }

  std::string text;
};

/// A receive queue. It fails the test if a buffer is posted twice, or after it has stopped.
class fake_receives final : public receive_queue {
public:
  posted_receives post(std::span<const receive_request> chain) override;
  void arm_limit(std::size_t posted) override { limit = posted; }
  bool stop() override;
  bool is_stopped() const override { return stopped_; }

  /// Fails the test, and throws, if no receive is posted.
  receive_request take();

  std::deque<receive_request> posted;
  /// It refuses the entry that would make it hold more.
  std::size_t capacity = SIZE_MAX;
  bool releases_on_stop = true;
  /// 0 while it is not armed.
  std::size_t limit = 0;
  std::size_t limit_events = 0;

private:
  bool stopped_ = false;
};

/// A queue pair and its completion queue. It fails the test if the send queue overflows or a buffer
/// is posted twice. It reads a send's bytes only when transmitting, and frees an unsignalled send's
/// entry only when a later completion is polled.
class fake_queue final : public work_queue, public completion_source {
public:
  /// Without `is_shared` the receive queue is its own, and stops with it.
  fake_queue(std::shared_ptr<fake_receives> receives, bool is_shared)
      : receives_(std::move(receives)), is_shared_(is_shared) {}

  std::uint32_t inline_bytes() const override { return inline_limit; }
  std::size_t most_pieces() const override { return piece_limit; }
  result<> post(std::span<const send_request> chain) override;
  halting halt() override;
  bool has_left_shared_queue() const override { return reports_last_entry; }
  bool stop() override;
  bool is_stopped() const override { return stopped_; }

  result<> poll(std::vector<completion>& out) override;
  result<> arm() override { return {}; }
  int descriptor() const override { return -1; }
  result<> take_events() override { return {}; }

  bool has_unsent() const { return !halted_ && transmitted_ < sends_.size(); }
  /// Takes the oldest unsent send off the queue, and completes it.
  std::vector<std::byte> transmit();
  void receive(byte_view fragment);
  /// Takes a buffer for a fragment whose end never comes.
  void begin_receiving() { half_filled_ = receives_->take(); }
  /// What a halted queue pair does in its own time.
  void flush_sends() { completions_.push_back({completion::kind::failed, marker_id}); }
  void flush_receive();
  void fail_a_send(const char* cause) {
    completions_.push_back({completion::kind::failed, 1, 0, cause});
  }

  std::uint32_t inline_limit = max_inline_bytes;
  std::size_t piece_limit = max_send_pieces;
  bool refuses_posts = false;
  bool releases_on_stop = true;
  bool reports_last_entry = false;
  /// Called just before the device lets go of its buffers.
  std::function<void()> before_stop;
  /// Every chain of sends so far. The bytes are no longer valid.
  std::vector<std::vector<send_request>> chains;

private:
  struct queued_send {
    send_request request;
    std::vector<std::byte> inline_copy;
  };

  std::shared_ptr<fake_receives> receives_;
  bool is_shared_;
  std::deque<queued_send> sends_;
  std::size_t transmitted_ = 0;
  std::optional<receive_request> half_filled_;
  std::vector<completion> completions_;
  bool halted_ = false;
  bool stopped_ = false;
};

/// A receive pool with its queue, and what its refill worker would do.
struct receiving_side {
  receiving_side(std::shared_ptr<buffer_pool> buffers, std::size_t spare, bool shared = true);

  /// Returns whether a refill had been asked for.
  bool refill();
  /// Fails the test unless the pool's books agree with the device, `taken` being the buffers that
  /// have left its queue and not been polled.
  void audit(std::size_t taken = 0) const;

  std::shared_ptr<buffer_pool> memory;
  bool is_shared;
  std::shared_ptr<fake_receives> queue = std::make_shared<fake_receives>();
  std::shared_ptr<receive_pool> pool;
  bool is_refill_wanted = false;
  /// Links start with as many credits as they would get if their peers had said that much waits.
  bool is_generous = false;
};

/// One end of a link, wired as its actors wire it.
struct link_end {
  explicit link_end(std::shared_ptr<receiving_side> receiving);
  void connect(terms theirs) { pipe = &queues->open_pipe(theirs); }

  void send(packet content);
  /// Each of these takes one step, and returns whether there was one to take.
  bool transmit_to(link_end& other);
  bool complete();
  bool wake_up();

  std::shared_ptr<receiving_side> side;
  std::shared_ptr<memory_budget> window_budget = make_budget();
  std::shared_ptr<channel_windows> windows = make_windows(window_budget);
  std::shared_ptr<fake_queue> queue = std::make_shared<fake_queue>(side->queue, side->is_shared);
  bool is_woken = false;
  std::unique_ptr<link_queues> queues;
  terms offer;
  packet_pipe* pipe = nullptr;
  packet_sender::time_point now;
  /// Polled, and not handled yet.
  std::vector<completion> mail;
  std::vector<std::string> received;
  std::optional<failure> error;
  std::size_t fragments_sent = 0;
  std::size_t zero_copy_bytes = 0;

private:
  void move_on();
};

std::shared_ptr<receiving_side> make_ring(std::shared_ptr<buffer_pool> buffers = make_pool(),
                                          std::size_t spare = 62);
/// One whose link starts with `max_credits`.
std::shared_ptr<receiving_side> make_generous_ring();

struct link_pair {
  explicit link_pair(const std::shared_ptr<buffer_pool>& pool = make_pool(), std::size_t spare = 62)
      : link_pair(make_ring(pool, spare), make_ring(pool, spare)) {}
  link_pair(std::shared_ptr<receiving_side> at_a, std::shared_ptr<receiving_side> at_b);

  static constexpr std::size_t step_kinds = 8;
  bool step(std::size_t kind);
  /// One step of each kind. Returns whether any was there to take.
  bool step_all();
  /// Fails the test if the ends never fall silent.
  void run_until_idle();

  link_end a;
  link_end b;
};

} // namespace rdsd::rdma::test
