#include "transport/protocol/delivery/flow_order.hpp"

namespace rdsd {

std::optional<flow_order::claim> flow_order::join(const claim& wanted) {
  const auto [entry, is_new] = claims_.try_emplace({wanted.socket, wanted.destination}, wanted);
  auto& held = entry->second;
  held.flow = wanted.flow;
  auto& line = lines_[{held.source, held.destination}];
  if (is_new)
    line.push_back(held.socket);
  return line.front() == held.socket ? std::optional{held} : std::nullopt;
}

std::optional<flow_order::claim> flow_order::leave(socket_id socket, const endpoint& destination) {
  const auto left = claims_.extract({socket, destination});
  if (!left)
    return std::nullopt;
  const auto entry = lines_.find({left.mapped().source, destination});
  auto& line = entry->second;
  const bool was_first = line.front() == socket;
  std::erase(line, socket);
  if (line.empty())
    lines_.erase(entry);
  else if (was_first)
    return claims_.at({line.front(), destination});
  return std::nullopt;
}

const flow_order::claim* flow_order::find(socket_id socket, const endpoint& destination) const {
  const auto found = claims_.find({socket, destination});
  return found == claims_.end() ? nullptr : &found->second;
}

std::vector<flow_order::claim> flow_order::claims_of(socket_id socket) const {
  std::vector<claim> found;
  for (auto each = claims_.lower_bound({socket, {}});
       each != claims_.end() && each->first.first == socket; ++each)
    found.push_back(each->second);
  return found;
}

} // namespace rdsd
