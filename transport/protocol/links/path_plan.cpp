#include "transport/protocol/links/path_plan.hpp"

#include <algorithm>
#include <utility>

namespace rdsd {
namespace {

/// An address that is no rail is taken to be like those that are.
bool offers(std::span<const rail> rails, const ip_address& address, transport_kind kind) {
  if (const auto* known = find_rail(rails, address))
    return known->offers(kind);
  return rails.empty() ||
         std::ranges::any_of(rails, [kind](const rail& each) { return each.offers(kind); });
}

link_mode mode_of(std::span<const rail> rails, const ip_address& address) {
  const auto* known = find_rail(rails, address);
  return known != nullptr ? known->mode : link_mode::enabled;
}

bool is_down(std::span<const rail> rails, const ip_address& address) {
  const auto* known = find_rail(rails, address);
  return known != nullptr && !known->up;
}

} // namespace

void path_plan::set_allowed(std::vector<subnet> allowed) {
  policy_.allowed = std::move(allowed);
  match_ = match_rails(ours_, theirs_, policy_);
}

void path_plan::set_ours(std::vector<rail> rails) {
  const auto before = std::exchange(ours_, std::move(rails));
  std::erase_if(removed_, [&](const ip_address& each) { return find_rail(ours_, each); });
  for (const auto& each : before)
    if (find_rail(ours_, each.address) == nullptr)
      removed_.insert(removed_.begin(), each.address);
  removed_.resize(std::min(removed_.size(), max_links_per_peer));
  rematch(before, ours_);
}

void path_plan::meet(bool has_rdma, bool is_local) {
  peer_has_rdma_ = has_rdma;
  policy_.peer_is_local = is_local;
  theirs_.clear();
  their_modes_.clear();
  their_marks_.clear();
  remembered_.clear();
  match_ = {};
}

void path_plan::set_theirs(const roster& told) {
  their_modes_ = told.restrictions;
  their_marks_ = told.marks;
  if (const auto before = std::exchange(theirs_, told.rails); before != theirs_)
    rematch(before, theirs_);
}

void path_plan::remember(const address_pair& ends) {
  if (remembered_.size() < max_rails)
    remembered_.insert(ends);
}

bool path_plan::set_mode(const link_path& path, link_mode mode) {
  if (mode == link_mode::enabled)
    own_modes_.erase(path.plain());
  else if (has_mode(path) || own_modes_.size() < max_links_per_peer)
    own_modes_[path.plain()] = mode;
  else
    return false;
  return true;
}

link_mode path_plan::mode_at(const ip_address& address) const {
  return address_modes_ && address_modes_->contains(address) ? address_modes_->at(address)
                                                             : link_mode::enabled;
}

std::uint8_t path_plan::mark_of(std::uint8_t tos) const {
  std::uint8_t lowest = 0;
  for (const auto* marks : {&our_marks_, &their_marks_})
    for (const auto& each : *marks)
      if (each.tos == tos && (lowest == 0 || each.dscp < lowest))
        lowest = each.dscp;
  return lowest;
}

bool path_plan::has_mark(std::uint8_t dscp) const {
  const auto gets_it = [&](const class_mark& each) { return mark_of(each.tos) == dscp; };
  return std::ranges::any_of(our_marks_, gets_it) || std::ranges::any_of(their_marks_, gets_it);
}

std::vector<roster::restriction> path_plan::restrictions(std::vector<link_path> others) const {
  for (const auto& [path, mode] : own_modes_)
    others.push_back(path);
  for (const auto& path : planned())
    others.push_back(path);
  std::vector<roster::restriction> list;
  for (const auto& path : others)
    if (const auto mode = own_mode(path);
        mode > mode_of(ours_, path.ends.local) && list.size() < max_links_per_peer &&
        std::ranges::count(list, path, &roster::restriction::path) == 0)
      list.push_back({path, mode});
  return list;
}

link_mode path_plan::own_mode(const link_path& path) const {
  const auto found = own_modes_.find(path.plain());
  return std::max({mode_of(ours_, path.ends.local), mode_at(path.ends.local),
                   mode_at(path.ends.remote),
                   found == own_modes_.end() ? link_mode::enabled : found->second});
}

link_mode path_plan::mode(const link_path& path) const {
  const link_path unscoped{{{path.ends.local.bytes}, {path.ends.remote.bytes}}, path.transport};
  const auto found = std::ranges::find(their_modes_, unscoped, &roster::restriction::path);
  return std::max({own_mode(path), mode_of(theirs_, path.ends.remote),
                   found == their_modes_.end() ? link_mode::enabled : found->mode});
}

std::string_view path_plan::own_obstacle(const link_path& path) const {
  if (own_mode(path) == link_mode::disabled)
    return "disabled by the operator";
  if (is_down(ours_, path.ends.local) || std::ranges::count(removed_, path.ends.local) != 0)
    return "its rail has lost carrier or its address";
  if (transports_.size() > 1 && !offers(ours_, path.ends.local, path.transport))
    return "its rail has no RDMA device";
  return {};
}

std::string_view path_plan::obstacle(const link_path& path) const {
  if (const auto own = own_obstacle(path); !own.empty())
    return own;
  if (mode(path) == link_mode::disabled)
    return "disabled by the peer's operator";
  if (is_down(theirs_, path.ends.remote))
    return "the peer's rail has lost carrier or its address";
  const bool is_rdma = path.transport == transport_kind::rdma;
  if (theirs_.empty() ? is_rdma && !peer_has_rdma_
                      : !offers(theirs_, path.ends.remote, path.transport))
    return is_rdma ? "the peer does not accept RDMA links" : "the peer does not accept TCP links";
  return {};
}

std::vector<link_path> path_plan::planned() const {
  auto pairs = remembered_;
  pairs.insert(match_.chosen.begin(), match_.chosen.end());
  std::vector<link_path> paths;
  for (const auto& ends : pairs)
    for (const auto kind : transports_)
      paths.push_back({ends, kind});
  return paths;
}

std::vector<link_path> path_plan::paths_between(const address_pair& ends) const {
  std::vector<link_path> paths;
  for (const auto kind : transports_)
    if (transports_.size() == 1 || offers(ours_, ends.local, kind))
      paths.push_back({ends, kind});
  return paths;
}

bool path_plan::is_chosen(const address_pair& ends) const {
  return std::ranges::count(match_.chosen, ends) != 0;
}

void path_plan::rematch(const std::vector<rail>& before, const std::vector<rail>& after) {
  const auto has_gone = [&](const ip_address& address) {
    return find_rail(before, address) != nullptr && find_rail(after, address) == nullptr;
  };
  std::erase_if(remembered_, [&](const address_pair& each) {
    return has_gone(each.local) || has_gone(each.remote);
  });
  match_ = match_rails(ours_, theirs_, policy_);
}

} // namespace rdsd
