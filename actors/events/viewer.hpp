#pragma once

#include "api/base/node_event.hpp"

namespace rdsd {

/// Who reads events, first errors or the congestion log. By default, nobody in particular.
struct event_viewer {
  bool is_operator = false;
  std::optional<std::uint32_t> user;

  bool may_see(node_event_kind kind, std::optional<std::uint32_t> owner) const {
    return is_operator || traits_of(kind).is_public || (user && user == owner);
  }
  bool may_see(const node_event& event) const { return may_see(event.kind, event.user); }
};

} // namespace rdsd
