#include "transport/rdma/receive_pool.hpp"

#include "transport/rdma/receive_seat.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::rdma {

result<std::shared_ptr<receive_pool>> receive_pool::create(std::shared_ptr<receive_queue> queue,
                                                           std::shared_ptr<buffer_pool> memory,
                                                           std::size_t spare,
                                                           std::size_t capacity) {
  auto account = buffer_account::open(std::move(memory), {});
  if (!account)
    return account.error();
  std::shared_ptr<receive_pool> made{
      new receive_pool{std::move(queue), std::move(*account), spare, capacity}};
  if (auto grown = made->grow_to(spare); !grown)
    return grown.error();
  return made;
}

receive_pool::~receive_pool() {
  if (!queue_->stop())
    for (auto& each : entries_)
      each.memory.abandon();
}

bool receive_pool::take_refill_request() {
  const bool is_due = !free_.empty() && (is_short_ || free_.size() * 4 >= spare_);
  return is_due && !std::exchange(is_refill_requested_, true);
}

result<std::size_t> receive_pool::refill() {
  is_refill_requested_ = is_short_ = false;
  shrink_to(size_for(seats_));
  // Without replacements links go on more slowly, unless idle peers hold what others need.
  if (auto grown = grow_to(lent_ + seats_ * seat_buffers);
      !grown && is_closed_ && usable() < resting_ + seats_ * seat_buffers)
    return failure{grown.error().code,
                   "cannot replace lost RDMA receive buffers: " + grown.error().text};
  std::size_t chains = 0;
  for (; !free_.empty() && !queue_->is_stopped(); ++chains) {
    const auto length = std::min(free_.size(), max_receive_chain);
    const auto [accepted, verdict] = queue_->post(std::span{free_}.first(length));
    for (const auto& each : std::span{free_}.first(accepted))
      at(each.id).serial = ++last_posted_;
    free_.erase(free_.begin(), free_.begin() + static_cast<std::ptrdiff_t>(accepted));
    unread_ += accepted;
    if (!verdict)
      return verdict.error();
  }
  // Arming a queue that is still low could raise event after event.
  if (chains > 0 && !std::exchange(is_armed_, true))
    queue_->arm_limit(std::max<std::size_t>(spare_ / 4, 1));
  for (auto* each : std::exchange(waiting_, {}))
    each->wake();
  return chains;
}

void receive_pool::audit() {
  last_audited_ = last_posted_;
  write_off_overtaken();
  // No link is left in whose hands they could be.
  if (seats_ == 0 && missing_ > 0)
    close();
}

// The first links take their own buffers out of a quarter of the spare ones.
std::size_t receive_pool::most_to_lend(std::size_t seats) const {
  return spare_ - std::min(spare_ / 4, seats * seat_buffers);
}

std::size_t receive_pool::size_for(std::size_t seats) const {
  return std::max(lent_, most_to_lend(seats)) + seats * seat_buffers;
}

result<> receive_pool::grow_to(std::size_t count) {
  if (count <= usable())
    return {};
  if (count + missing_ > capacity_)
    return failure{ENOSPC, fmt::format("the RDMA receive queue has room for {} links", seats_)};
  if (auto resized = account_->resize(count + missing_); !resized)
    return resized;
  while (auto fresh = account_->take()) {
    if (vacant_.empty()) {
      vacant_.push_back(receive_mark | entries_.size());
      entries_.emplace_back();
    }
    free_.push_back({vacant_.back(), fresh.bytes(), fresh.key()});
    at(vacant_.back()).memory = std::move(fresh);
    vacant_.pop_back();
  }
  return {};
}

void receive_pool::shrink_to(std::size_t count) {
  for (; usable() > count && !free_.empty(); free_.pop_back()) {
    at(free_.back().id) = {};
    vacant_.push_back(free_.back().id);
    std::ignore = account_->resize(size());
  }
}

result<> receive_pool::add_seat() {
  if (auto grown = grow_to(size_for(seats_ + 1)); !grown)
    return grown;
  ++seats_;
  return {};
}

void receive_pool::write_off_overtaken() {
  const auto last = std::min(last_audited_, last_completed_);
  for (auto& each : entries_) {
    if (each.serial == 0 || each.serial > last || std::exchange(each.is_missing, true))
      continue;
    ++missing_;
    --unread_;
    is_short_ = true;
  }
}

void receive_pool::hold(std::uint64_t id) {
  ++held_;
  if (std::exchange(at(id).is_missing, false)) {
    --missing_;
    ++unread_;
  }
  const auto serial = std::exchange(at(id).serial, 0);
  const bool overtakes_audited = serial > last_completed_ + 1 && last_completed_ < last_audited_;
  last_completed_ = std::max(last_completed_, serial);
  if (overtakes_audited)
    write_off_overtaken();
}

void receive_pool::put_back(std::uint64_t id) {
  const auto& used = at(id).memory;
  free_.push_back({id, used.bytes(), used.key()});
  --held_;
  --unread_;
}

bool receive_pool::promise_own() {
  if (promised_ >= unread_) {
    is_short_ = true;
    return false;
  }
  ++promised_;
  return true;
}

std::size_t receive_pool::lend(std::size_t count) {
  const auto spoken_for = lent_ + seats_ * seat_buffers;
  const auto most = most_to_lend(seats_);
  const auto allowed = std::min(count, most - std::min(most, lent_));
  const auto given = std::min(allowed, unread_ - std::min(unread_, spoken_for));
  is_short_ = is_short_ || given < allowed;
  lent_ += given;
  promised_ += given;
  return given;
}

} // namespace rdsd::rdma
