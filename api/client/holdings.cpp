#include "api/client/holdings.hpp"

#include "api/base/per_thread.hpp"

namespace rdsd::client {

namespace {

/// Set at load time, since a fork could catch a later first use halfway.
[[maybe_unused]] const int at_fork = pthread_atfork(nullptr, nullptr, [] {
  if (auto* inherited = per_thread<holdings>::find())
    inherited->disown();
});

} // namespace

holdings& holdings::of_this_thread() {
  return per_thread<holdings>::of();
}

void holdings::disown() {
  for (auto& each : held_) {
    each.claimed.hold.disown();
    each.borrowed.disown();
  }
  held_.clear();
}

bool holdings::make_room() {
  if (held_.size() == held_.capacity())
    held_.reserve(2 * held_.size() + 1);
  return held_.size() < most;
}

holding* holdings::find(const void* data) {
  const auto found = std::ranges::find(held_, data, &holding::data);
  return found == held_.end() ? nullptr : &*found;
}

void holdings::remove(holding& held) {
  if (&held != &held_.back())
    std::swap(held, held_.back());
  held_.pop_back();
}

} // namespace rdsd::client
