#include "actors/node/user_ledger.hpp"

#include <fmt/core.h>

namespace rdsd {

void user_account::set_limits(const user_limits& limits) {
  for (std::size_t i = 0; i < resource_count; ++i)
    limits_.amounts[i].store(limits.amounts[i], std::memory_order_relaxed);
}

failure user_account::refusal(std::string_view action, resource which) const {
  const auto at_limit = [&](int code, std::uint64_t most, std::string_view of) {
    return failure{code,
                   fmt::format("{}: user {} is at its limit of {} {}", action, user_, most, of)};
  };
  switch (which) {
  case resource::sockets:
    return at_limit(EDQUOT, limit(which), "sockets (rdsd --user-sockets)");
  case resource::descriptors:
    return at_limit(EMFILE, limit(which), "of the daemon's descriptors (its ulimit -n)");
  case resource::memory:
  case resource::overdraft:
  case resource::overrun:
    return at_limit(EDQUOT, limit(resource::memory) >> 20, "MiB of memory (rdsd --user-memory)");
  case resource::destinations:
    return at_limit(EDQUOT, limit(which), "destinations (rdsd --user-destinations)");
  case resource::clients:
    return at_limit(EDQUOT, limit(which), "connections to the daemon (rdsd --user-clients)");
  case resource::reports:
    break;
  }
  return at_limit(EDQUOT, limit(which), "open requests for status");
}

user_claim& user_claim::operator=(user_claim&& other) noexcept {
  if (this != &other) {
    resize(0);
    account_ = std::move(other.account_);
    which_ = other.which_;
    amount_ = std::exchange(other.amount_, 0);
  }
  return *this;
}

bool user_claim::try_add(std::uint64_t more) {
  auto& used = account_->used_[which_];
  for (auto before = used.load(); before + more <= account_->limit(which_);) {
    if (used.compare_exchange_weak(before, before + more)) {
      amount_ += more;
      return true;
    }
  }
  return false;
}

bool user_claim::resize(std::uint64_t amount) {
  if (amount == amount_)
    return false;
  const auto more = amount - std::exchange(amount_, amount); // It wraps when the claim shrinks.
  const auto before = account_->used_[which_].fetch_add(more);
  return before >= account_->limit(which_) && before + more < account_->limit(which_);
}

std::shared_ptr<user_account> user_ledger::account_of(user_id user) {
  const std::lock_guard lock{mutex_};
  if (!accounts_.contains(user))
    std::erase_if(accounts_, [](const auto& each) { return each.second.expired(); });
  auto& known = accounts_[user];
  auto account = known.lock();
  if (!account)
    known = account = std::make_shared<user_account>(user, limits_);
  return account;
}

void user_ledger::set_limits(const user_limits& limits) {
  const std::lock_guard lock{mutex_};
  limits_ = limits;
  for (const auto& [user, known] : accounts_)
    if (const auto account = known.lock())
      account->set_limits(limits);
}

std::vector<user_status> user_ledger::describe(std::optional<user_id> only) {
  const std::lock_guard lock{mutex_};
  std::vector<user_status> users;
  for (const auto& [user, known] : accounts_) {
    const auto account = known.lock();
    if (!account || user != only.value_or(user))
      continue;
    auto& added = users.emplace_back(user_status{user});
    for (std::size_t i = 0; i < resource_count; ++i)
      added.used.amounts[i] = account->used(static_cast<resource>(i));
  }
  return users;
}

} // namespace rdsd
