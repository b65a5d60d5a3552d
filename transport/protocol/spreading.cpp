#include "transport/protocol/spreading.hpp"

#include <algorithm>
#include <tuple>

namespace rdsd {

link_id spreading::place(const address_pair& connection) {
  auto* best = best_for(connection, nullptr);
  if (best == nullptr)
    return {};
  ++best->connections;
  return best->link;
}

link_id spreading::improve(const address_pair& connection, link_id current) {
  const auto from = std::ranges::find(links_, current, &candidate::link);
  if (from == links_.end())
    return current;
  --from->connections;
  auto* best = best_for(connection, &*from);
  // Of two links that are both unfit, the one that works now is the safer.
  if (best->standing == from->standing && best->standing != link_standing::ready)
    best = &*from;
  ++best->connections;
  return best->link;
}

spreading::candidate* spreading::best_for(const address_pair& connection,
                                          const candidate* current) {
  // A doubt keeps connections from coming. Whether they must leave is for the probes to say.
  const auto best = std::ranges::min_element(links_, {}, [&](const candidate& each) {
    return std::tuple{each.doubtful && &each != current,
                      each.standing,
                      each.path.transport != transport_kind::rdma,
                      each.connections,
                      each.path.ends != connection,
                      &each != current};
  });
  return best == links_.end() ? nullptr : &*best;
}

} // namespace rdsd
