#pragma once

#include "actors/events/viewer.hpp"

#include <map>
#include <vector>

namespace rdsd {

struct first_error {
  node_event event;
  /// How often it has happened since it was latched, the first time included.
  std::uint64_t total = 0;
  std::chrono::microseconds latest{};
};

/// The details of the first error of each kind, kept until they are cleared. What follows a fault
/// is often only its consequence.
class first_errors {
public:
  void note(const node_event& event) {
    if (!traits_of(event.kind).is_error)
      return;
    auto found = latched_.find(event.kind);
    if (found == latched_.end())
      found = latched_.emplace(event.kind, first_error{event}).first;
    found->second.total += event.count;
    found->second.latest = event.time;
  }

  void clear(node_event_kind kind) { latched_.erase(kind); }

  std::vector<first_error> list(const event_viewer& viewer) const {
    std::vector<first_error> visible;
    for (const auto& [kind, each] : latched_) {
      if (viewer.may_see(kind, std::nullopt))
        visible.push_back(each);
      else if (viewer.may_see(each.event)) // The later ones may be other users'.
        visible.push_back({each.event, each.event.count, each.event.time});
    }
    return visible;
  }

private:
  std::map<node_event_kind, first_error> latched_;
};

} // namespace rdsd
