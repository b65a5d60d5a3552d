#include "transport/protocol/kernel/courtship.hpp"

#include <cerrno>

namespace rdsd::kernel {

void courtship::note_demand(const connection_key& key, bool wanted, bool was_native,
                            link_time now) {
  knows_native_ = knows_native_ || was_native;
  if (wanted)
    needy_.try_emplace(key, knows_native_ ? now + native_peer_is_awaited_for : now);
  else
    needy_.erase(key);
}

void courtship::note_knock(const address_pair& ends, link_time now) {
  if (knocks_.size() < max_links_per_peer)
    knocks_[ends] = now + call_back_for;
}

void courtship::note_link(const connection_key& key, transport_kind transport) {
  if (transport == transport_kind::tcp) {
    knocks_.erase({key.local, key.remote});
    has_tried_tcp_ = true;
  }
  first_reset_.reset();
  first_crossing_.reset();
  knows_native_ = false;
}

void courtship::note_native_link() {
  refused_.clear();
  has_tried_tcp_ = false;
  knows_native_ = true;
}

void courtship::note_native_dial(const link_path& path, int code, link_time now) {
  if (path.transport == transport_kind::rdma) {
    if (code == ECONNREFUSED && refused_.size() < max_links_per_peer)
      refused_.insert(path.ends);
    return;
  }
  has_tried_tcp_ = has_tried_tcp_ || code != 0;
  if (code != ECONNRESET && code != EPIPE)
    first_reset_.reset();
  else if (!first_reset_)
    first_reset_ = now;
}

std::set<connection_key> courtship::take_due(const std::set<connection_key>& on_tcp, bool has_tcp,
                                             link_time now) {
  if (refused_.empty() || (has_tcp && !has_tried_tcp_))
    return {};
  auto due = on_tcp;
  for (const auto& [key, from] : needy_)
    if (from <= now)
      due.insert(key);
  std::erase_if(due, [this](const connection_key& key) {
    return !refused_.contains({key.local, key.remote}) || attempts_.contains(key);
  });
  refused_.clear();
  return due;
}

bool courtship::ended(link_id attempt, int code, link_time now) {
  if (std::erase_if(attempts_, [attempt](const auto& each) { return each.second == attempt; }) == 0)
    return false;
  first_crossing_ = code == EALREADY ? std::optional{first_crossing_.value_or(now)} : std::nullopt;
  return true;
}

std::vector<connection_key> courtship::needy_since(link_time time) const {
  std::vector<connection_key> keys;
  for (const auto& [key, from] : needy_)
    if (from <= time)
      keys.push_back(key);
  return keys;
}

std::vector<address_pair> courtship::callers() const {
  std::vector<address_pair> pairs;
  pairs.reserve(knocks_.size());
  for (const auto& [ends, until] : knocks_)
    pairs.push_back(ends);
  return pairs;
}

std::vector<address_pair> courtship::take_unanswered(link_time now) {
  std::vector<address_pair> pairs;
  for (const auto& [ends, until] : knocks_)
    if (until <= now)
      pairs.push_back(ends);
  for (const auto& ends : pairs)
    knocks_.erase(ends);
  return pairs;
}

std::optional<link_time> courtship::deadline() const {
  std::optional<link_time> first;
  for (const auto& [ends, until] : knocks_)
    first = std::min(until, first.value_or(until));
  return first;
}

bool courtship::is_trying(link_time now) const {
  return !attempts_.empty() ||
         (first_crossing_ && now < *first_crossing_ + crossings_are_normal_for) ||
         (!knows_native_ && first_reset_ && now < *first_reset_ + resets_are_normal_for);
}

} // namespace rdsd::kernel
