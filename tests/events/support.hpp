#pragma once

#include "api/base/node_event.hpp"

#include <gmock/gmock.h>

namespace rdsd::test {

using namespace std::chrono_literals;
using enum node_event_kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline endpoint host(std::uint32_t number, std::uint16_t port = 0) {
  return {ip_address::from(in_addr{htonl(10U << 24 | number)}), port};
}

/// Such as "link_lost", or "link_lost x3" for one that is merged.
inline std::vector<std::string> story_of(const std::vector<node_event>& events) {
  std::vector<std::string> story;
  story.reserve(events.size());
  for (const auto& each : events)
    story.push_back(std::string{traits_of(each.kind).name} +
                    (each.count == 1 ? "" : " x" + std::to_string(each.count)));
  return story;
}

} // namespace rdsd::test
