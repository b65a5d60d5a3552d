#pragma once

#include "transport/rdma/fragment.hpp"
#include "transport/rdma/receive_pool.hpp"

#include <deque>

namespace rdsd::rdma {

/// One link's place in a receive pool: how many credits its peer gets, and the buffers that the
/// link has yet to read.
///
/// The peer can always have one credit, and one *grant slot* for a fragment that only grants
/// credits. Half of the spare buffers are shared out as credits that peers may keep while idle. The
/// other half goes, in equal shares, to peers that say that fragments are waiting, and no further
/// than those. They are certain to be spent, so nothing ever has to be taken back.
class receive_seat {
public:
  /// `on_wake` is called after a refill, if the link was short of a buffer of its own.
  static result<std::unique_ptr<receive_seat>> take(std::shared_ptr<receive_pool> pool,
                                                    std::function<void()> on_wake);
  receive_seat(const receive_seat&) = delete;
  receive_seat& operator=(const receive_seat&) = delete;
  /// The link's queue pair has stopped, and all its completions have been noted.
  ~receive_seat();

  receive_pool& pool() const { return *pool_; }

  /// Notes a receive's completion, good or bad, as soon as it is polled.
  void hold(std::uint64_t id);
  /// The oldest held buffer, and giving that back.
  byte_view oldest() const;
  void release_oldest();
  void release_all();

  /// While it is set, the peer is lent nothing.
  void set_stranger(bool is_stranger) { is_stranger_ = is_stranger; }

  /// Books what a fragment spent. Fails with EPROTO if the peer did not have it.
  result<> on_fragment(const fragment_header& header);
  /// Sets aside what the peer is due. Call it before each of the following.
  void top_up();

  /// Nothing may be sent while the peer's grant slot cannot go back with it. That is how the peer
  /// always has its slot by the time that we have spent what it granted with it.
  bool holds_up_sending() const { return slot_ == slot_state::owed; }
  /// Whether the credits that are set aside are worth a fragment of their own.
  bool is_grant_due() const { return unannounced_ > 0 && unannounced_ >= theirs_; }
  /// Writes what is set aside into a fragment's header.
  void announce(fragment_header& header);

private:
  friend class receive_pool;
  enum class slot_state : std::uint8_t { owed, set_aside, theirs };

  receive_seat(std::shared_ptr<receive_pool> pool, std::function<void()> on_wake)
      : pool_(std::move(pool)), on_wake_(std::move(on_wake)) {}

  std::size_t credits() const { return theirs_ + unannounced_; }
  std::size_t lent() const { return credits() - std::min<std::size_t>(credits(), 1); }
  void set_backlog(std::size_t fragments);
  void review_resting();
  void wake();

  std::shared_ptr<receive_pool> pool_;
  std::function<void()> on_wake_;
  std::deque<std::uint64_t> held_;
  std::size_t theirs_ = 0;
  std::size_t unannounced_ = 0;
  std::size_t resting_ = 0;
  std::size_t backlog_ = 0;
  slot_state slot_ = slot_state::owed;
  bool is_waiting_ = false;
  bool is_stranger_ = false;
};

} // namespace rdsd::rdma
