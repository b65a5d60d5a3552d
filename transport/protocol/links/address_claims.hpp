#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <map>
#include <set>
#include <vector>

namespace rdsd {

/// Through which peer an address is reached when nobody answers at the address itself.
///
/// A roster is weaker evidence than a hello, since it goes on listing an address that has moved to
/// another host. So whoever is at the address gets a head start, and one that two peers list goes
/// to neither.
class address_claims {
public:
  static constexpr std::chrono::milliseconds head_start{200};

  struct claim {
    ip_address address;
    std::uint64_t incarnation = 0;
  };

  /// The peer with this incarnation now lists `after` in place of `before`.
  void replace(std::uint64_t incarnation, const std::set<ip_address>& before,
               const std::set<ip_address>& after, link_time now) {
    for (const auto& address : before) {
      auto& peers = claimants_.at(address);
      peers.erase(incarnation);
      if (peers.empty())
        claimants_.erase(address);
      else
        due_.try_emplace(address, now + head_start);
    }
    for (const auto& address : after) {
      claimants_[address].insert(incarnation);
      due_.try_emplace(address, now + head_start);
    }
    for (const auto& address : before)
      if (!is_claimed(address))
        due_.erase(address);
  }

  /// The address is dialed from now on, and nobody has answered yet.
  void await_answer(const ip_address& address, link_time now) {
    if (is_claimed(address))
      due_[address] = now + head_start;
  }

  /// The claims that hold, unless their address has answered meanwhile.
  std::vector<claim> take_due(link_time now) {
    std::vector<claim> found;
    for (const auto& [address, when] : due_)
      if (const auto& peers = claimants_.at(address); when <= now && peers.size() == 1)
        found.push_back({address, *peers.begin()});
    std::erase_if(due_, [now](const auto& each) { return each.second <= now; });
    return found;
  }

  bool is_waiting() const { return !due_.empty(); }
  bool is_claimed(const ip_address& address) const { return claimants_.contains(address); }

private:
  std::map<ip_address, std::set<std::uint64_t>> claimants_;
  /// Only claimed addresses are here.
  std::map<ip_address, link_time> due_;
};

} // namespace rdsd
