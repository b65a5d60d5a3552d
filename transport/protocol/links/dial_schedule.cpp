#include "transport/protocol/links/dial_schedule.hpp"

#include <utility>

namespace rdsd {

std::vector<dial_schedule::wish> dial_schedule::take_due(const std::vector<wish>& wishes,
                                                         link_time now) {
  std::map<link_path, const wish*> by_key;
  for (const auto& each : wishes)
    by_key[key_of(each)] = &each;
  if (slots_.size() > 2 * max_links_per_peer)
    std::erase_if(slots_, [&](const auto& each) {
      return each.second.attempt == link_id{} && !by_key.contains(each.first);
    });
  for (auto& [key, each] : slots_)
    each.wished = each.wished && by_key.contains(key);
  std::vector<wish> due;
  for (const auto& [key, each] : by_key) {
    auto& place = slots_[key];
    if (place.attempt == link_id{} && is_dialing(each->path)) {
      place.wished = false; // A roving attempt is on it already.
      continue;
    }
    if (!std::exchange(place.wished, true))
      place.due = std::max(place.due, now + each->patience);
    if (place.attempt == link_id{} && place.due <= now)
      due.push_back(*each);
  }
  return due;
}

void dial_schedule::began(const wish& dialed, link_id attempt, link_time now) {
  auto& place = slots_[key_of(dialed)];
  place.path = dialed.path;
  place.attempt = attempt;
  place.began = now;
  place.unproven_since =
      dialed.unproven ? std::optional{place.unproven_since.value_or(now)} : std::nullopt;
}

std::optional<link_path> dial_schedule::path_of(link_id attempt) const {
  for (const auto& [key, each] : slots_)
    if (each.attempt == attempt)
      return each.path;
  return std::nullopt;
}

bool dial_schedule::ended(link_id attempt, ending how, link_time now, std::uint64_t random) {
  const auto found =
      std::ranges::find(slots_, attempt, [](const auto& each) { return each.second.attempt; });
  if (found == slots_.end())
    return false;
  auto& [key, place] = *found;
  place.attempt = {};
  const bool again = std::exchange(place.has_hung_up, how == ending::hung_up);
  place.has_failed = how != ending::answered && (how != ending::hung_up || again);
  place.waits_slowly =
      how == ending::refused ||
      (place.has_failed && now - place.unproven_since.value_or(now) >= hopeless_after);
  // An attempt that took long has done its waiting, and a rail may heal at any moment.
  place.due = (place.has_failed ? place.began : now) +
              (place.waits_slowly ? place.slow : place.redial).next(random);
  if (place.has_failed && key != place.path)
    ++turn_;
  return place.has_failed;
}

void dial_schedule::lost(const link_path& path, link_time::duration lasted, bool at_fault,
                         link_time now, std::uint64_t random) {
  // Whichever of the two comes to dial it next.
  for (const auto& key : {path, key_of({path, true})}) {
    auto& place = slots_[key];
    place.has_failed = place.has_hung_up = place.waits_slowly = false;
    place.slow.reset();
    if (at_fault) {
      place.due = now + place.redial.next(random);
      continue;
    }
    place.redial.reset();
    if (lasted >= steady_after)
      place.flapping.reset();
    place.due = lasted >= steady_after ? now : now + place.flapping.next(random);
  }
}

void dial_schedule::start_afresh(const link_path& path) {
  std::erase_if(slots_,
                [&](const auto& each) { return each.first == path || each.second.path == path; });
}

void dial_schedule::hasten(const link_path& path) {
  if (!is_dialing(path))
    slots_.erase(path);
}

void dial_schedule::end_slow_waits() {
  for (auto& [key, each] : slots_) {
    each.unproven_since.reset();
    if (std::exchange(each.waits_slowly, false))
      each.due = {};
  }
}

std::optional<link_time> dial_schedule::deadline() const {
  std::optional<link_time> first;
  for (const auto& [key, each] : slots_)
    if (each.wished && each.attempt == link_id{})
      first = std::min(each.due, first.value_or(each.due));
  return first;
}

bool dial_schedule::is_dialing() const {
  return std::ranges::any_of(slots_, [](const auto& each) {
    return each.second.wished || each.second.attempt != link_id{};
  });
}

bool dial_schedule::has_attempts(transport_kind transport) const {
  return std::ranges::any_of(slots_, [&](const auto& each) {
    return each.second.attempt != link_id{} && each.second.path.transport == transport;
  });
}

bool dial_schedule::is_dialing(const link_path& path) const {
  return std::ranges::any_of(slots_, [&](const auto& each) {
    return each.second.attempt != link_id{} && each.second.path == path;
  });
}

bool dial_schedule::has_failed_everywhere() const {
  return std::ranges::all_of(
      slots_, [](const auto& each) { return !each.second.wished || each.second.has_failed; });
}

} // namespace rdsd
