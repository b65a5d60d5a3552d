#pragma once

#include "api/base/address.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <optional>

namespace rdsd::management {

struct origin {
  bool is_trusted = false;
  /// Empty for a local user, whose account limits its requests.
  std::optional<ip_address> address;
  std::uint32_t user = 0;

  friend bool operator==(const origin&, const origin&) = default;
};

/// The order in which the agent works. Those who may change the node come first. The rest take
/// turns, and together get a tenth of the time.
template <class Job>
class job_queue {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// How many remote requests may wait: with the key, without it, and without it from one address.
  static constexpr std::size_t max_with_key = 64;
  static constexpr std::size_t max_without_key = 64;
  static constexpr std::size_t max_per_stranger = 8;
  static constexpr int rest_per_work = 9;
  static constexpr std::chrono::seconds longest_rest{2};

  bool has_room(const origin& from) const {
    if (!from.address)
      return true;
    if (from.is_trusted)
      return remote_with_key_ < max_with_key;
    return remote_without_key_ < max_without_key && waiting_of(from) < max_per_stranger;
  }

  void push(const origin& from, Job job) {
    remote_count(from) += from.address ? 1U : 0U;
    if (from.is_trusted)
      trusted_.push_back({from, std::move(job)});
    else
      others_.emplace(round_ + 1 + waiting_of(from), entry{from, std::move(job)});
  }

  /// Empty if none may begin now. Call `finish` before the next.
  std::optional<Job> pop(time_point now) {
    std::optional<entry> next;
    if (!trusted_.empty()) {
      next = std::move(trusted_.front());
      trusted_.pop_front();
    } else if (!others_.empty() && now >= rested_) {
      round_ = others_.begin()->first;
      next = std::move(others_.extract(others_.begin()).mapped());
    } else {
      return std::nullopt;
    }
    remote_count(next->from) -= next->from.address ? 1U : 0U;
    began_ = next->from.is_trusted ? std::nullopt : std::optional{now};
    return std::move(next->job);
  }

  void finish(time_point now) {
    if (began_)
      rested_ = now + std::min<time_point::duration>(rest_per_work * (now - *began_), longest_rest);
  }

  /// When to ask `pop` again, after it had nothing. Empty if nothing waits.
  std::optional<time_point> next_turn() const {
    return others_.empty() ? std::nullopt : std::optional{rested_};
  }

private:
  struct entry {
    origin from;
    Job job;
  };

  std::size_t& remote_count(const origin& from) {
    return from.is_trusted ? remote_with_key_ : remote_without_key_;
  }

  std::size_t waiting_of(const origin& from) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(others_, [&](const auto& each) { return each.second.from == from; }));
  }

  std::deque<entry> trusted_;
  /// By round. Each origin has about one job in each.
  std::multimap<std::uint64_t, entry> others_;
  std::uint64_t round_ = 0;
  std::size_t remote_with_key_ = 0;
  std::size_t remote_without_key_ = 0;
  std::optional<time_point> began_;
  time_point rested_;
};

} // namespace rdsd::management
