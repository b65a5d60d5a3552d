#pragma once

#include "integration/harness/steady_stream.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rdsd::harness {

/// The node's link from `rail`, up or down, or an empty object.
inline nlohmann::json link_from(const node& home, const ip_address& rail) {
  const auto status = home.status();
  for (const char* list : {"links", "links_down"})
    for (const auto& link : status.at(list))
      if (link.at("local_rail") == to_string(rail))
        return link;
  return nlohmann::json::object();
}

inline void await_link(const node& home, const ip_address& rail, const std::string& state) {
  wait_for("the link from " + to_string(rail) + " to be " + state,
           [&] { return link_from(home, rail).value("state", "") == state; });
}

inline void await_redundancy(const node& home, const std::string& level) {
  home.await_column("peers", "redundancy", {level});
}

} // namespace rdsd::harness
