#pragma once

#include "api/base/result.hpp"
#include "transport/rdma/limits.hpp"
#include "transport/rdma/memory_budget.hpp"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace rdsd::rdma {

/// Memory that a device may use for as long as `owner` lives.
struct region {
  std::span<std::byte> bytes;
  std::uint32_t key = 0;
  std::shared_ptr<void> owner;
};

using buffer_id = std::uint32_t;

/// One device's registered buffers. It grows and shrinks slab by slab.
///
/// Buffers are taken through accounts. What an account is guaranteed is set aside when it opens.
/// Half of the remaining memory waits for new accounts, and the other half is lent. No account
/// borrows more than it leaves for others, so those that keep asking come to equal shares.
class buffer_pool {
public:
  using registrar = std::function<result<region>(std::size_t bytes)>;

  /// `make_room` is called when the budget is too short for a new account.
  buffer_pool(
      std::shared_ptr<memory_budget> budget, registrar register_memory,
      std::function<void()> make_room = [] {})
      : budget_(std::move(budget)), register_(std::move(register_memory)),
        make_room_(std::move(make_room)) {}
  buffer_pool(const buffer_pool&) = delete;
  buffer_pool& operator=(const buffer_pool&) = delete;
  ~buffer_pool() { budget_->give_back(registered() * buffer_bytes); }

  std::span<std::byte> bytes(buffer_id id) const {
    return slabs_[id / slab_buffers].bytes.subspan(id % slab_buffers * buffer_bytes, buffer_bytes);
  }
  std::size_t registered() const { return (slabs_.size() - vacant_.size()) * slab_buffers; }
  std::size_t cap_bytes() const { return budget_->cap_bytes(); }
  /// What new accounts could still be guaranteed.
  std::size_t free_bytes() const {
    return (capacity() - std::min(capacity(), guaranteed_ + abandoned_)) * buffer_bytes;
  }
  std::size_t in_use() const { return registered() - free_.size(); }

  /// Gives the budget the unused slabs that were not needed since the last call. Returns whether to
  /// call it again after `sweep_interval`. If not, `on_surplus` is called when that is worth it.
  bool trim();
  std::function<void()> on_surplus;

private:
  friend class buffer_account;
  friend class buffer;
  static constexpr std::size_t slab_buffers = slab_bytes / buffer_bytes;

  /// Registers enough for every promise made so far and `more` buffers.
  result<> cover(std::size_t more);
  /// The same for a guarantee, for which other memory makes way.
  result<> guarantee(std::size_t more);
  std::size_t needed() const { return guaranteed_ + lent_ + abandoned_; }
  void note_surplus();
  std::size_t capacity() const;
  bool may_lend(std::size_t already_lent);

  std::shared_ptr<memory_budget> budget_;
  registrar register_;
  std::function<void()> make_room_;
  std::vector<region> slabs_;
  /// The places of slabs that have gone.
  std::vector<std::size_t> vacant_;
  /// Last in, first out, for the sake of the cache.
  std::vector<buffer_id> free_;
  std::size_t guaranteed_ = 0;
  std::size_t lent_ = 0;
  std::size_t abandoned_ = 0;
  std::size_t most_needed_ = 0;
  bool is_trim_due_ = false;
  /// Registering failed last time, so only a new account is worth another try.
  bool refused_ = false;
};

class buffer_account;

/// One buffer, or none. It goes back to the pool when destroyed, which must precede its account.
class buffer {
public:
  buffer() = default;
  buffer(buffer&& other) noexcept
      : account_(std::exchange(other.account_, nullptr)), id_(other.id_) {}
  buffer& operator=(buffer other) noexcept {
    std::swap(account_, other.account_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~buffer();

  explicit operator bool() const { return account_ != nullptr; }
  std::span<std::byte> bytes() const;
  std::uint32_t key() const;
  /// For a buffer that the device may still use: nobody gets it again. Its account must close.
  void abandon();

private:
  friend class buffer_account;
  buffer(buffer_account& account, buffer_id id) : account_(&account), id_(id) {}

  buffer_account* account_ = nullptr;
  buffer_id id_ = 0;
};

class buffer_account {
public:
  /// Fails with ENOMEM if the guarantee cannot be given.
  static result<std::unique_ptr<buffer_account>> open(std::shared_ptr<buffer_pool> pool,
                                                      allowance size);
  buffer_account(const buffer_account&) = delete;
  buffer_account& operator=(const buffer_account&) = delete;
  ~buffer_account();

  /// Empty if the account has all that it may have for now.
  buffer take();
  /// For an account that borrows nothing: changes its guarantee, to no less than it holds.
  result<> resize(std::size_t count);

private:
  friend class buffer;
  buffer_account(std::shared_ptr<buffer_pool> pool, allowance size);
  void let_go();

  std::shared_ptr<buffer_pool> pool_;
  allowance size_;
  std::size_t held_ = 0;
};

} // namespace rdsd::rdma
