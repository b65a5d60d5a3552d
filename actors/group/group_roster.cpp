#include "actors/group/group_roster.hpp"

namespace rdsd {

void group_roster::learn(roster theirs) {
  std::erase_if(theirs.rails,
                [this](const rail& each) { return !node_.settings.admission.check(each.address); });
  plan_.set_theirs(theirs);
  peer_rails news{
      set_.peer().node_id, set_.peer().incarnation, {}, plan_.dialable(), node_.loop_index};
  for (const auto& each : theirs.rails)
    news.addresses.push_back(each.address);
  if (std::exchange(rails_told_, news) != news)
    rt::tell(node_.node, std::move(news));
}

void group_roster::publish(std::map<link_id, held_link>& links) {
  if (auto current = set_.roster_for(plan_); ours_.serial == 0 || current != ours_.content)
    ours_ = {node_.serial_of(node_.next_link_id()), 0, std::move(current)};
  for (auto& [id, each] : links) {
    ours_.token = set_.find(id)->second.latest.token;
    if (std::exchange(each.roster_told, ours_.serial) != ours_.serial)
      rt::tell(each.handle, transmit{id, packet::of_control(encode(ours_))});
  }
}

} // namespace rdsd
