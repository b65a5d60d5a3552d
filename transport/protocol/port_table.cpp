#include "transport/protocol/port_table.hpp"

namespace rdsd {

std::optional<socket_id> port_table::receiver(const endpoint& destination) const {
  for (const auto& address : {destination.address, destination.address.wildcard()})
    if (const auto found = holders_.find({destination.port, address}); found != holders_.end())
      return found->second;
  return std::nullopt;
}

std::vector<socket_id> port_table::rivals(const endpoint& where) const {
  std::vector<socket_id> found;
  if (!where.address.is_wildcard()) {
    if (const auto holder = receiver(where))
      found.push_back(*holder);
    return found;
  }
  for (auto each = holders_.lower_bound({where.port, {}});
       each != holders_.end() && each->first.first == where.port; ++each)
    if (each->first.second.is_v4() == where.address.is_v4())
      found.push_back(each->second);
  return found;
}

std::optional<std::uint16_t> port_table::free_port(const ip_address& address,
                                                   std::uint64_t random) const {
  // High ports go first, since programs choose low ones for themselves.
  for (const auto& [first, count] :
       {std::pair{32768U, 32768U}, {first_port, 32768U - first_port}}) {
    for (std::uint32_t tried = 0; tried < count; ++tried) {
      const auto port = static_cast<std::uint16_t>(first + (random % count + tried) % count);
      if (rivals({address, port}).empty())
        return port;
    }
  }
  return std::nullopt;
}

} // namespace rdsd
