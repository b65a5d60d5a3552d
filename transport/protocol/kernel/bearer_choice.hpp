#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <optional>

namespace rdsd::kernel {

/// When a connection's datagrams change from the transport that has them, the *bearer*, to the
/// other. A kernel numbers the two apart, so it would take a datagram that is sent again over the
/// other for a new one.
class bearer_choice {
public:
  struct situation {
    bool other_is_better = false;
    bool bearer_is_up = false;
    bool has_datagrams_in_flight = false;
  };
  /// After `give_up_and_change`, what was in flight is in doubt.
  enum class verdict : std::uint8_t { stay, change, give_up_and_change };

  /// A bearer that is down with datagrams in flight has `patience` to come back.
  verdict review(const situation& seen, link_time now, link_time::duration patience) {
    const bool is_stranded =
        seen.other_is_better && !seen.bearer_is_up && seen.has_datagrams_in_flight;
    if (!is_stranded) {
      deadline_.reset();
      return seen.other_is_better && !seen.has_datagrams_in_flight ? verdict::change
                                                                   : verdict::stay;
    }
    if (!deadline_)
      stranded_since_ = now;
    deadline_ = stranded_since_ + patience;
    if (now < *deadline_)
      return verdict::stay;
    deadline_.reset();
    return verdict::give_up_and_change;
  }

  /// When to review even if nothing has happened.
  std::optional<link_time> deadline() const { return deadline_; }

private:
  link_time stranded_since_;
  std::optional<link_time> deadline_;
};

} // namespace rdsd::kernel
