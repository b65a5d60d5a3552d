#pragma once

#include "actors/user_limits.hpp"
#include "api/base/result.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace rdsd {

/// What one user holds. Claims change it, from any thread.
class user_account {
public:
  user_account(user_id user, const user_limits& limits) : user_(user) { set_limits(limits); }

  user_id user() const { return user_; }
  std::uint64_t used(resource which) const { return used_[which].load(std::memory_order_relaxed); }
  std::uint64_t limit(resource which) const {
    return limits_[which].load(std::memory_order_relaxed);
  }
  bool has_spent(resource which) const { return used(which) >= limit(which); }

  /// "`action`: user 1000 is at its limit of ...", with the flag that sets that.
  failure refusal(std::string_view action, resource which) const;

private:
  friend class user_claim;
  friend class user_ledger;

  void set_limits(const user_limits& limits);

  user_id user_;
  per_resource<std::atomic<std::uint64_t>> limits_;
  per_resource<std::atomic<std::uint64_t>> used_;
};

/// An amount of one resource, which counts against a user for as long as this lives.
class user_claim {
public:
  user_claim() = default;
  /// Of nothing yet.
  user_claim(std::shared_ptr<user_account> account, resource which)
      : account_(std::move(account)), which_(which) {}
  user_claim(user_claim&& other) noexcept { *this = std::move(other); }
  user_claim& operator=(user_claim&& other) noexcept;
  ~user_claim() { resize(0); }

  const std::shared_ptr<user_account>& account() const { return account_; }
  std::uint64_t amount() const { return amount_; }

  /// Fails, and changes nothing, if that would take the user past the limit.
  [[nodiscard]] bool try_add(std::uint64_t more);
  /// For what is held already, whatever the limit. Returns whether that has brought the user back
  /// below it.
  bool resize(std::uint64_t amount);

private:
  std::shared_ptr<user_account> account_;
  resource which_{};
  std::uint64_t amount_ = 0;
};

/// The accounts of the users who hold anything. Any thread may call it.
class user_ledger {
public:
  explicit user_ledger(const user_limits& limits) : limits_(limits) {}

  std::shared_ptr<user_account> account_of(user_id user);
  /// Nothing is taken from a user who holds more.
  void set_limits(const user_limits& limits);
  /// Of one user, or of all.
  std::vector<user_status> describe(std::optional<user_id> only);

private:
  user_limits limits_;
  std::mutex mutex_;
  std::map<user_id, std::weak_ptr<user_account>> accounts_;
};

} // namespace rdsd
