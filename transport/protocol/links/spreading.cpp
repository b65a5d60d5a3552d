#include "transport/protocol/links/spreading.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace rdsd {

spreading::spreading(std::vector<candidate> links) : links_(std::move(links)) {
  const auto is_marked = [](const candidate& each) { return each.path.dscp != 0; };
  std::ranges::copy_if(links_, std::back_inserter(marked_), is_marked);
  std::erase_if(links_, is_marked);
  for (const auto& each : marked_)
    if (const auto plain = std::ranges::find(links_, each.path.plain(), &candidate::path);
        plain != links_.end())
      plain->connections += each.connections;
}

link_id spreading::place(const address_pair& connection, std::uint8_t dscp) {
  auto* best = best_for(connection, nullptr);
  if (best == nullptr)
    return {};
  ++best->connections;
  return beside(*best, dscp, {});
}

link_id spreading::improve(const address_pair& connection, link_id current, std::uint8_t dscp) {
  const auto marked = std::ranges::find(marked_, current, &candidate::link);
  const auto from = marked == marked_.end()
                        ? std::ranges::find(links_, current, &candidate::link)
                        : std::ranges::find(links_, marked->path.plain(), &candidate::path);
  if (from == links_.end())
    return current;
  --from->connections;
  auto* best = best_for(connection, &*from);
  // Of two links that are both unfit, the one that works now is the safer.
  if (best->standing == from->standing && best->standing != link_standing::ready)
    best = &*from;
  ++best->connections;
  return beside(*best, dscp, current);
}

link_id spreading::beside(const candidate& plain, std::uint8_t dscp, link_id current) const {
  const auto found = std::ranges::find(marked_, plain.path.marked(dscp), &candidate::path);
  const bool is_fit =
      found != marked_.end() &&
      (found->link == current || (!found->doubtful && found->standing <= plain.standing));
  return is_fit ? found->link : plain.link;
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
