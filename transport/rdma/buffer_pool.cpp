#include "transport/rdma/buffer_pool.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd::rdma {

result<> buffer_pool::cover(std::size_t more) {
  while (registered() < guaranteed_ + lent_ + abandoned_ + more) {
    if (budget_->used_bytes + slab_bytes > budget_->cap_bytes)
      return budget_->exceeded(budget_->used_bytes + slab_bytes);
    auto slab = register_(slab_bytes);
    refused_ = !slab;
    if (!slab)
      return slab.error();
    // Giving a buffer back must never allocate.
    free_.reserve(registered() + slab_buffers);
    slabs_.push_back(std::move(*slab));
    budget_->used_bytes += slab_bytes;
    for (std::size_t i = 1; i <= slab_buffers; ++i)
      free_.push_back(static_cast<buffer_id>(registered() - i));
  }
  return {};
}

bool buffer_pool::may_lend(std::size_t already_lent) {
  const std::size_t unregistered =
      refused_ ? 0 : (budget_->cap_bytes - budget_->used_bytes) / slab_bytes * slab_buffers;
  const std::size_t capacity = registered() + unregistered;
  const std::size_t lendable = (capacity - std::min(capacity, guaranteed_ + abandoned_)) / 2;
  return lent_ < lendable && already_lent * borrowers_ < lendable && cover(1);
}

buffer::~buffer() {
  if (account_ == nullptr)
    return;
  account_->pool_->free_.push_back(id_);
  account_->let_go();
}

std::span<std::byte> buffer::bytes() const {
  return account_->pool_->bytes(id_);
}

std::uint32_t buffer::key() const {
  return account_->pool_->slabs_[id_ / buffer_pool::slab_buffers].key;
}

void buffer::abandon() {
  if (auto* account = std::exchange(account_, nullptr)) {
    ++account->pool_->abandoned_;
    account->let_go();
  }
}

result<std::unique_ptr<buffer_account>> buffer_account::open(std::shared_ptr<buffer_pool> pool,
                                                             allowance size) {
  if (auto covered = pool->cover(size.guaranteed); !covered)
    return covered.error();
  return std::unique_ptr<buffer_account>{new buffer_account{std::move(pool), size}};
}

buffer_account::buffer_account(std::shared_ptr<buffer_pool> pool, allowance size)
    : pool_(std::move(pool)), size_(size) {
  pool_->guaranteed_ += size_.guaranteed;
  if (size_.most > size_.guaranteed)
    ++pool_->borrowers_;
}

buffer_account::~buffer_account() {
  assert(held_ == 0);
  pool_->guaranteed_ -= size_.guaranteed;
  if (size_.most > size_.guaranteed)
    --pool_->borrowers_;
}

buffer buffer_account::take() {
  if (held_ >= size_.guaranteed) {
    if (has_its_most() || !pool_->may_lend(held_ - size_.guaranteed))
      return {};
    ++pool_->lent_;
  }
  ++held_;
  const buffer_id id = pool_->free_.back();
  pool_->free_.pop_back();
  return {*this, id};
}

void buffer_account::let_go() {
  if (held_-- > size_.guaranteed)
    --pool_->lent_;
}

} // namespace rdsd::rdma
