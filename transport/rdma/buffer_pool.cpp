#include "transport/rdma/buffer_pool.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd::rdma {

result<> buffer_pool::cover(std::size_t more) {
  while (registered() < needed() + more) {
    if (auto taken = budget_->take(slab_bytes); !taken)
      return taken;
    auto slab = register_(slab_bytes);
    refused_ = !slab;
    if (!slab) {
      budget_->give_back(slab_bytes);
      return slab.error();
    }
    // Giving a buffer back must never allocate.
    free_.reserve(registered() + slab_buffers);
    if (vacant_.empty()) {
      vacant_.push_back(slabs_.size());
      slabs_.emplace_back();
    }
    const auto place = vacant_.back();
    vacant_.pop_back();
    slabs_[place] = std::move(*slab);
    for (std::size_t i = 1; i <= slab_buffers; ++i)
      free_.push_back(static_cast<buffer_id>((place + 1) * slab_buffers - i));
  }
  most_needed_ = std::max(most_needed_, needed() + more);
  return {};
}

result<> buffer_pool::guarantee(std::size_t more) {
  if (!cover(more)) {
    make_room_();
    if (auto covered = cover(more); !covered) {
      note_surplus();
      return covered;
    }
  }
  guaranteed_ += more;
  return {};
}

void buffer_pool::note_surplus() {
  if (registered() >= needed() + slab_buffers && on_surplus && !std::exchange(is_trim_due_, true))
    on_surplus();
}

bool buffer_pool::trim() {
  const auto to_keep = std::max(needed(), std::exchange(most_needed_, needed()));
  if (registered() >= to_keep + slab_buffers) {
    std::vector<std::size_t> free_in(slabs_.size());
    for (const auto id : free_)
      ++free_in[id / slab_buffers];
    for (auto place = slabs_.size(); place-- > 0 && registered() >= to_keep + slab_buffers;) {
      if (free_in[place] < slab_buffers)
        continue;
      slabs_[place] = {};
      vacant_.push_back(place);
      budget_->give_back(slab_bytes);
      refused_ = false;
    }
    std::erase_if(free_, [&](buffer_id id) { return slabs_[id / slab_buffers].bytes.empty(); });
  }
  is_trim_due_ = to_keep > needed() && registered() >= needed() + slab_buffers;
  return is_trim_due_;
}

std::size_t buffer_pool::capacity() const {
  return registered() + (refused_ ? 0 : budget_->free_bytes() / slab_bytes * slab_buffers);
}

bool buffer_pool::may_lend(std::size_t already_lent) {
  return already_lent + lent_ < free_bytes() / buffer_bytes / 2 && cover(1);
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
  if (auto given = pool->guarantee(size.guaranteed); !given)
    return given.error();
  return std::unique_ptr<buffer_account>{new buffer_account{std::move(pool), size}};
}

buffer_account::buffer_account(std::shared_ptr<buffer_pool> pool, allowance size)
    : pool_(std::move(pool)), size_(size) {}

buffer_account::~buffer_account() {
  assert(held_ == 0);
  pool_->guaranteed_ -= size_.guaranteed;
  pool_->note_surplus();
}

result<> buffer_account::resize(std::size_t count) {
  assert(size_.guaranteed == size_.most && held_ <= count);
  if (count < size_.guaranteed) {
    pool_->guaranteed_ -= size_.guaranteed - count;
    pool_->note_surplus();
  } else if (auto given = pool_->guarantee(count - size_.guaranteed); !given) {
    return given;
  }
  size_ = {count, count};
  return {};
}

buffer buffer_account::take() {
  if (held_ >= size_.guaranteed) {
    if (held_ == size_.most || !pool_->may_lend(held_ - size_.guaranteed))
      return {};
    ++pool_->lent_;
  }
  ++held_;
  const buffer_id id = pool_->free_.back();
  pool_->free_.pop_back();
  return {*this, id};
}

void buffer_account::let_go() {
  if (held_-- > size_.guaranteed) {
    --pool_->lent_;
    pool_->note_surplus();
  }
}

} // namespace rdsd::rdma
