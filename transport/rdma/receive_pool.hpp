#pragma once

#include "transport/rdma/buffer_pool.hpp"
#include "transport/rdma/work_queue.hpp"

namespace rdsd::rdma {

class receive_seat;

/// The buffers of one receive queue, which many links may share, and what their peers have been
/// promised of them. It has `seat_buffers` for each link, which nobody else gets, and `spare` ones
/// that links are lent. Buffers complete in any order, so it keeps a free list and not a ring.
///
/// A queue pair that is destroyed may take buffers with it that no completion names. Devices take
/// buffers in the order of posting, so the pool finds them by their being overtaken. Nothing but
/// the count depends on that order: such a buffer is never posted again unless it turns up.
class receive_pool : public std::enable_shared_from_this<receive_pool> {
public:
  /// The queue has room for `capacity` receives.
  static result<std::shared_ptr<receive_pool>> create(std::shared_ptr<receive_queue> queue,
                                                      std::shared_ptr<buffer_pool> memory,
                                                      std::size_t spare, std::size_t capacity);
  receive_pool(const receive_pool&) = delete;
  receive_pool& operator=(const receive_pool&) = delete;
  /// Stops the queue before any buffer goes back.
  ~receive_pool();

  /// True once, when enough buffers are free or a link is short of one. Then call `refill`.
  [[nodiscard]] bool take_refill_request();
  /// Posts every free buffer, wakes the links that waited, and returns how many chains that took.
  /// What the device refuses stays free. First it gives up free buffers that no link needs any
  /// more, or replaces missing ones that were promised.
  result<std::size_t> refill();
  /// The device says that the queue is low. The next refill that posts anything arms it again.
  void on_limit_event() { is_armed_ = false; }

  /// Call it when a queue pair has gone. Each buffer that is posted now counts as missing from when
  /// a later one has completed until it does itself.
  void audit();

  /// A closed pool serves the links that it has, and is to be given no more.
  void close() { is_closed_ = true; }
  bool is_closed() const { return is_closed_; }

  std::size_t size() const { return entries_.size() - vacant_.size(); }
  std::size_t seats() const { return seats_; }
  /// Each buffer is in one of these states. A held one has completed, and its link has yet to read
  /// it.
  std::size_t free() const { return free_.size(); }
  std::size_t posted() const { return unread_ - held_; }
  std::size_t held() const { return held_; }
  std::size_t missing() const { return missing_; }
  /// Fragments that peers may send, or have sent and no link has read yet.
  std::size_t promised() const { return promised_; }

private:
  friend class receive_seat;

  struct entry {
    buffer memory;
    /// Its place in the order of posting, from 1. It is 0 unless the buffer is posted or missing.
    std::uint64_t serial = 0;
    bool is_missing = false;
  };

  receive_pool(std::shared_ptr<receive_queue> queue, std::unique_ptr<buffer_account> account,
               std::size_t spare, std::size_t capacity)
      : queue_(std::move(queue)), account_(std::move(account)), spare_(spare), capacity_(capacity) {
  }

  entry& at(std::uint64_t id) { return entries_.at(id & ~receive_mark); }
  std::size_t usable() const { return size() - missing_; }
  std::size_t most_to_lend(std::size_t seats) const;
  std::size_t size_for(std::size_t seats) const;
  /// Each makes `usable` this many. The second goes as far as buffers are free.
  result<> grow_to(std::size_t count);
  void shrink_to(std::size_t count);
  /// Makes a link's own buffers ready.
  result<> add_seat();
  void write_off_overtaken();
  void hold(std::uint64_t id);
  void put_back(std::uint64_t id);
  /// Each promises posted buffers: one of a link's own, or up to `count` spare ones.
  bool promise_own();
  std::size_t lend(std::size_t count);

  std::shared_ptr<receive_queue> queue_;
  std::unique_ptr<buffer_account> account_;
  std::size_t spare_;
  std::size_t capacity_;
  std::vector<entry> entries_;
  /// The ids of entries without a buffer.
  std::vector<std::uint64_t> vacant_;
  std::vector<receive_request> free_;
  std::vector<receive_seat*> waiting_;

  std::size_t seats_ = 0;
  /// Posted or held. No more than these are ever promised.
  std::size_t unread_ = 0;
  std::size_t held_ = 0;
  std::size_t missing_ = 0;
  std::size_t promised_ = 0;
  /// The spare buffers among the promised, and those that peers may keep while they are idle.
  std::size_t lent_ = 0;
  std::size_t resting_ = 0;
  /// Links whose peer has fragments waiting.
  std::size_t busy_seats_ = 0;

  /// Serials: the last one given, the highest that has completed, and the last that is audited.
  std::uint64_t last_posted_ = 0;
  std::uint64_t last_completed_ = 0;
  std::uint64_t last_audited_ = 0;

  bool is_short_ = false;
  bool is_refill_requested_ = false;
  bool is_armed_ = false;
  bool is_closed_ = false;
};

} // namespace rdsd::rdma
