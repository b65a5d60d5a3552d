#include "transport/rdma/receive_seat.hpp"

#include <algorithm>

namespace rdsd::rdma {

result<std::unique_ptr<receive_seat>> receive_seat::take(std::shared_ptr<receive_pool> pool,
                                                         std::function<void()> on_wake) {
  if (auto added = pool->add_seat(); !added)
    return added.error();
  return std::unique_ptr<receive_seat>{new receive_seat{std::move(pool), std::move(on_wake)}};
}

receive_seat::~receive_seat() {
  release_all();
  set_backlog(0);
  pool_->promised_ -= credits() + (slot_ == slot_state::owed ? 0 : 1);
  pool_->lent_ -= lent();
  pool_->resting_ -= resting_;
  --pool_->seats_;
  std::erase(pool_->waiting_, this);
}

void receive_seat::hold(std::uint64_t id) {
  held_.push_back(id);
  pool_->hold(id);
}

byte_view receive_seat::oldest() const {
  return pool_->at(held_.front()).memory.bytes();
}

void receive_seat::release_oldest() {
  pool_->put_back(held_.front());
  held_.pop_front();
}

void receive_seat::release_all() {
  while (!held_.empty())
    release_oldest();
}

result<> receive_seat::on_fragment(const fragment_header& header) {
  if (header.only_grants() ? slot_ != slot_state::theirs : theirs_ == 0)
    return failure{EPROTO, "RDMA fragment was sent without a credit"};
  --pool_->promised_;
  if (header.only_grants()) {
    slot_ = slot_state::owed;
  } else {
    pool_->lent_ -= std::min<std::size_t>(lent(), 1);
    --theirs_;
  }
  set_backlog(is_stranger_ ? 0 : header.backlog);
  return {};
}

void receive_seat::top_up() {
  if (slot_ == slot_state::owed && pool_->promise_own())
    slot_ = slot_state::set_aside;
  if (credits() == 0 && pool_->promise_own())
    ++unannounced_;
  if (slot_ == slot_state::owed || credits() == 0) {
    if (!std::exchange(is_waiting_, true))
      pool_->waiting_.push_back(this);
    return;
  }
  if (is_stranger_)
    return;
  review_resting();
  const auto share =
      backlog_ == 0 ? 0 : std::max<std::size_t>(pool_->spare_ / 2 / pool_->busy_seats_, 1);
  const auto due = std::min(1 + resting_ + std::min(backlog_, share), max_credits);
  if (due > credits())
    unannounced_ += pool_->lend(due - credits());
}

void receive_seat::announce(fragment_header& header) {
  header.credits = static_cast<std::uint16_t>(unannounced_);
  theirs_ += std::exchange(unannounced_, 0);
  header.returns_slot = slot_ == slot_state::set_aside;
  if (header.returns_slot)
    slot_ = slot_state::theirs;
}

void receive_seat::set_backlog(std::size_t fragments) {
  pool_->busy_seats_ -= backlog_ > 0 ? 1 : 0;
  backlog_ = fragments;
  pool_->busy_seats_ += backlog_ > 0 ? 1 : 0;
}

// A share that shrinks, because links were added, counts until the peer has spent it.
void receive_seat::review_resting() {
  const auto half = pool_->spare_ / 2;
  const auto of_others = pool_->resting_ - resting_;
  const auto fair = std::min({max_resting_credits - 1, half / pool_->seats_, half - of_others});
  resting_ = std::max(fair, std::min(resting_, lent()));
  pool_->resting_ = of_others + resting_;
}

void receive_seat::wake() {
  is_waiting_ = false;
  on_wake_();
}

} // namespace rdsd::rdma
