#pragma once

#include "actors/management/attributes.hpp"

#include <map>

namespace rdsd::management {

/// What counters stood at when they were last cleared. The counters themselves never fall, so the
/// data path and the metrics know nothing of this.
class counter_baselines {
public:
  /// Makes the counters of a status document count from their baselines.
  void apply(json& status) const;

  /// Forgets what has gone, or has begun anew. `status` must be whole, without `apply`, and
  /// gathered after the latest `clear`.
  void follow(const json& status);

  /// Clears all counters that `wanted` selects in `tree`, to which the baselines are applied, or
  /// none. The reply has what each had reached, so no count is lost between reading and clearing.
  /// Records are passed over.
  or_refusal<std::string> clear(const json& tree, std::span<const attribute> wanted,
                                reply_writer reply = reply_writer{});

private:
  /// The row's name is empty in a section without rows.
  using place = std::pair<const section*, std::string>;

  /// Calls `visit(within, fields)` for each row and section of `status` that has counters.
  template <class Json, class Visit>
  static void each_row(Json& status, Visit visit);
  place place_of(const section& within, const json& fields) const;

  /// Each is an object with some of the fields there.
  std::map<place, json> bases_;
};

} // namespace rdsd::management
