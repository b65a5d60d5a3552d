#pragma once

#include "transport/protocol/wire/lender.hpp"
#include "transport/rdma/memory_budget.hpp"

#include <map>

namespace rdsd::rdma {

/// A part of a sender's channel that a device may read for as long as this lives.
struct window {
  byte_view bytes;
  std::uint32_t key = 0;
  std::shared_ptr<void> registration;
};

/// The parts of senders' channels that are registered with one device. A channel hands out its
/// lowest pages first, so a few windows serve all its traffic.
///
/// No window is dropped to make room for another: senders that need more than there is would
/// register for every packet, which costs more than copying.
class channel_windows {
public:
  using registrar = std::function<result<window>(byte_view bytes)>;

  channel_windows(std::shared_ptr<memory_budget> budget, registrar register_window)
      : budget_(std::move(budget)), register_(std::move(register_window)) {}
  channel_windows(const channel_windows&) = delete;
  channel_windows& operator=(const channel_windows&) = delete;
  ~channel_windows();

  /// The window around `place`, which lies in `area`. Empty if memory is short. Let go of it once
  /// the device has read it, and before this object ends.
  std::shared_ptr<const window> find(const lent_area& area, const std::byte* place);

  /// Call it every `sweep_interval` while there are windows. It drops those whose channel has gone
  /// or that have long been unused, and others while links are short of memory.
  void sweep();
  /// Drops all that no send holds.
  void shed();

  bool is_empty() const { return entries_.empty(); }
  /// How many were registered since the last call.
  std::size_t take_registrations() { return std::exchange(registrations_, 0); }

private:
  struct entry {
    std::shared_ptr<const window> registered;
    std::weak_ptr<const void> life;
    unsigned idle_sweeps = 0;
  };
  using table = std::map<const std::byte*, entry>;

  std::shared_ptr<const window> add(byte_view bytes, const lent_area& area);
  table::iterator drop(table::iterator which);
  void drop_if(const std::function<bool(entry&)>& is_due);

  std::shared_ptr<memory_budget> budget_;
  registrar register_;
  table entries_;
  std::size_t registrations_ = 0;
  /// After the device has refused, this many requests are not put to it.
  unsigned pause_ = 0;
};

} // namespace rdsd::rdma
