#pragma once

#include "api/base/result.hpp"
#include "transport/rdma/limits.hpp"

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

/// What the pools of all devices may register together.
struct memory_budget {
  std::size_t cap_bytes = 0;
  std::size_t used_bytes = 0;
  /// Says that this many bytes are more than the cap, and what to do about it.
  std::function<failure(std::size_t needed_bytes)> exceeded;
};

using buffer_id = std::uint32_t;

/// One device's registered buffers. It grows slab by slab, and keeps what it has registered.
///
/// Buffers are taken through accounts. What an account is guaranteed is set aside when it opens.
/// Half of the remaining memory is lent in equal shares; the other half waits for new accounts,
/// since a posted receive cannot be taken back from an idle link.
class buffer_pool {
public:
  using registrar = std::function<result<region>(std::size_t bytes)>;

  buffer_pool(std::shared_ptr<memory_budget> budget, registrar register_memory)
      : budget_(std::move(budget)), register_(std::move(register_memory)) {}
  buffer_pool(const buffer_pool&) = delete;
  buffer_pool& operator=(const buffer_pool&) = delete;
  ~buffer_pool() { budget_->used_bytes -= slabs_.size() * slab_bytes; }

  std::span<std::byte> bytes(buffer_id id) const {
    return slabs_[id / slab_buffers].bytes.subspan(id % slab_buffers * buffer_bytes, buffer_bytes);
  }
  std::size_t registered() const { return slabs_.size() * slab_buffers; }
  std::size_t in_use() const { return registered() - free_.size(); }

private:
  friend class buffer_account;
  friend class buffer;
  static constexpr std::size_t slab_buffers = slab_bytes / buffer_bytes;

  /// Registers enough for every promise made so far and `more` buffers.
  result<> cover(std::size_t more);
  bool may_lend(std::size_t already_lent);

  std::shared_ptr<memory_budget> budget_;
  registrar register_;
  std::vector<region> slabs_;
  /// Last in, first out, for the sake of the cache.
  std::vector<buffer_id> free_;
  std::size_t guaranteed_ = 0;
  std::size_t lent_ = 0;
  std::size_t abandoned_ = 0;
  std::size_t borrowers_ = 0;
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
  buffer_id id() const { return id_; }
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
  bool has_its_most() const { return held_ == size_.most; }

private:
  friend class buffer;
  buffer_account(std::shared_ptr<buffer_pool> pool, allowance size);
  void let_go();

  std::shared_ptr<buffer_pool> pool_;
  allowance size_;
  std::size_t held_ = 0;
};

} // namespace rdsd::rdma
