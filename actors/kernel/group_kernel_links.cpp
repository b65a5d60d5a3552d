#include "actors/kernel/group_kernel_links.hpp"

#include "actors/group/group_reports.hpp"

#include <algorithm>

namespace rdsd {

group_kernel_links::~group_kernel_links() {
  const failure cause{ECONNABORTED, "its link group has ended"};
  reset(cause);
  for (const auto& [name, each] : slots_)
    for (const auto& offer : each.waiting)
      rt::tell(offer.link.handle, link_close{cause});
}

void group_kernel_links::on(kernel_link_offered& message) {
  const auto& link = message.link;
  const slot_name name{link.key, link.transport};
  auto& each = slots_[name];
  if (each.number == link_id{})
    each.number = link.id;
  const bool is_tcp = link.transport == transport_kind::tcp;
  if (!is_tcp && is_disabled(name))
    return rt::tell(link.handle,
                    link_close{{EPERM, std::string{plan_.own_obstacle(path_of(name))}}});
  if (each.waiting.size() >= max_waiting)
    return rt::tell(link.handle,
                    link_close{{EBUSY, "too many links wait for the same connection"}});
  if (is_tcp) // The kernel has freed what lies in the socket, so that must be kept.
    rt::tell(link.handle, link_pause{true});
  each.waiting.push_back(std::move(message));
}

void group_kernel_links::on(const wind_down& message) {
  is_winding_down_ = true;
  if (message.has_met_kernel)
    dials_awaited_until_ = self_.now() + dials_are_awaited_for;
}

void group_kernel_links::on(const kernel_knock& message) {
  node_.counters.add(counter::kernel_knocks);
  if (!std::ranges::count(courtship_.callers(), message.ends))
    schedule_.start_afresh({message.ends, transport_kind::tcp});
  courtship_.note_knock(message.ends, self_.now());
}

void group_kernel_links::on(const link_demand& message) {
  courtship_.note_demand(message.key, message.wanted, message.was_native, self_.now());
}

void group_kernel_links::on(const link_closed& message) {
  for (auto& [name, each] : slots_) {
    if (!each.current || each.current->id != message.link)
      continue;
    const bool is_fault = each.closing != ending::on_purpose;
    report_link_end(node_, path_of(name), message.cause.text, is_fault);
    each.resets += is_fault ? 1 : 0;
    resets_ += is_fault ? 1 : 0;
    each.current.reset();
    each.last_down_reason = message.cause.text;
    schedule_.lost(path_of(name), self_.now() - each.since, message.cause.code == EPROTO,
                   self_.now(), node_.draw());
  }
}

void group_kernel_links::on(const return_borrowed& message) {
  for (const auto& [name, each] : slots_)
    if (each.current)
      rt::tell(each.current->handle, message);
}

bool group_kernel_links::on(const dial_ended& message) {
  if (courtship_.ended(message.link, message.cause.code, self_.now())) {
    node_.counters.add(counter::dials_failed, message.cause.code != 0 ? 1 : 0);
    return message.cause.code != 0;
  }
  if (const auto path = schedule_.path_of(message.link)) {
    courtship_.note_native_dial(*path, message.cause.code, self_.now());
    dial_rdma();
  }
  return false;
}

std::uint32_t group_kernel_links::reset(const failure& cause) {
  std::uint32_t count = 0;
  for (auto& [name, each] : slots_)
    count += close(each, cause, ending::fault) ? 1U : 0U;
  return count;
}

std::uint32_t group_kernel_links::steer(const link_order& order) {
  std::uint32_t count = 0;
  for (const auto& [name, each] : slots_) {
    const auto path = path_of(name);
    // The node keeps the mode of a rail. A kernel has no probes, and no other link to drain to.
    if (order.mode && order.mode != link_mode::drained &&
        (order.number == each.number || order.address == path.ends.remote))
      count += plan_.set_mode(path, *order.mode) ? 1U : 0U;
  }
  return count;
}

std::uint32_t group_kernel_links::close_forbidden() {
  std::uint32_t count = 0;
  for (auto& [name, each] : slots_)
    if (const auto allowed = node_.settings.admission.check_kernel(name.first.remote); !allowed)
      count += close(each, allowed.error(), ending::on_purpose) ? 1U : 0U;
  return count;
}

void group_kernel_links::review(bool has_native_links) {
  if (has_native_links) {
    courtship_.note_native_link();
    std::erase_if(slots_, [](const auto& each) { return each.second.is_vacant(); });
  }
  for (auto& [name, each] : slots_) {
    if (!each.current && !each.waiting.empty() &&
        (is_winding_down_ || (!has_native_links && !is_disabled(name))))
      adopt_next(each);
    if (has_native_links)
      close(each, {ECONNABORTED, "an rdsd answers at that address now"}, ending::on_purpose);
    else if (!each.waiting.empty())
      close(each, {EALREADY, "a newer link has replaced it"},
            ending::fault); // The kernel had lost it.
    else if (is_winding_down_)
      close(each, {ECONNABORTED, "the daemon is stopping"}, ending::on_purpose);
    else if (is_disabled(name))
      close(each, {ECONNABORTED, std::string{plan_.own_obstacle(path_of(name))}},
            ending::on_purpose);
  }
  node_.counters.add(counter::links_revoked, close_forbidden()); // It may have waited its turn.
  for (const auto& ends : courtship_.take_unanswered(self_.now()))
    rt::tell(node_.node, knock_unanswered{ends.remote});
  report_unserved_classes();
  // A kernel sends as soon as it has accepted.
  if (dials_awaited_until_ && self_.now() >= *dials_awaited_until_)
    dials_awaited_until_.reset();
  if (!dials_awaited_until_ || !schedule_.has_attempts(transport_kind::tcp))
    dials_under_way_.reset();
  else if (!dials_under_way_)
    dials_under_way_.emplace(node_);
}

std::vector<address_pair> group_kernel_links::to_dial(std::vector<address_pair> needy) const {
  if (is_winding_down_)
    return {};
  std::ranges::copy(courtship_.callers(), std::back_inserter(needy));
  // A kernel at the higher address does not knock again, even for a TCP link beside an RDMA one.
  for (const auto& [name, each] : slots_)
    if (const auto [ends, transport, dscp] = path_of(name);
        transport == transport_kind::tcp && each.is_vacant() && kernel::we_call(ends) &&
        node_.settings.admission.check_kernel(ends.remote))
      needy.push_back(ends);
  return needy;
}

std::optional<link_time> group_kernel_links::deadline() const {
  return dials_awaited_until_ ? dials_awaited_until_ : courtship_.deadline();
}

bool group_kernel_links::has_links() const {
  return std::ranges::any_of(slots_,
                             [](const auto& each) { return each.second.current.has_value(); });
}

void group_kernel_links::describe(peer_status& peer) const {
  peer.resets += resets_;
  if (has_links()) { // Native dials fail at a kernel, and that is no news.
    std::erase_if(peer.links, [](const link_status& each) { return !each.is_up; });
    peer.level = std::max(peer.level, redundancy::single);
    peer.last_error.clear();
  }
  for (const auto& [name, each] : slots_) {
    link_status link{static_cast<std::uint64_t>(each.number), path_of(name),
                     each.current ? "active" : "down", plan_.mode(path_of(name)),
                     each.last_down_reason};
    link.resets = each.resets;
    link.is_kernel = true;
    link.traffic_class = name.first.traffic_class;
    if (each.current) {
      link.is_up = true;
      link.dialed = each.current->dialed;
      link.local = each.current->local;
      link.remote = each.current->remote;
      link.connections = 1;
    }
    peer.links.insert(link.is_up ? peer.links.begin() : peer.links.end(), std::move(link));
  }
}

void group_kernel_links::adopt_next(slot& each) {
  auto [link, connection] = std::move(each.waiting.front());
  each.waiting.pop_front();
  rt::tell(link.handle,
           kernel_link_adopt{std::move(connection),
                             {self_.handle(), {link.id, {EIO, "it ended before it was let in"}}}});
  courtship_.note_link(link.key, link.transport);
  report_link_up(node_, path_of({link.key, link.transport}),
                 std::string{link.dialed ? "dialed" : "accepted"} + ", in the kernel's dialect");
  each.current = std::move(link);
  each.since = self_.now();
  each.closing.reset();
}

bool group_kernel_links::close(slot& each, failure cause, ending kind) {
  if (!each.current || each.closing)
    return false;
  each.closing = kind;
  rt::tell(each.current->handle, link_close{std::move(cause)});
  return true;
}

void group_kernel_links::report_unserved_classes() {
  // Only an RDMA link could serve them, so a node without RDMA has nothing to wait for.
  const auto patience =
      node_.rdma_unavailable.empty() ? node_.settings.peer_timeout : std::chrono::milliseconds{};
  for (const auto& key : courtship_.needy_since(self_.now() - patience)) {
    const connection_key plain{key.local, key.remote};
    const auto on_tcp = slots_.find({plain, transport_kind::tcp});
    const bool has_had_rdma = std::ranges::any_of(
        slots_, [](const auto& each) { return each.first.second == transport_kind::rdma; });
    if (key != plain && on_tcp != slots_.end() && on_tcp->second.current && !has_had_rdma)
      rt::tell(node_.node, class_unserved{key});
  }
}

void group_kernel_links::dial_rdma() {
  std::set<connection_key> on_tcp;
  for (const auto& [name, each] : slots_)
    if (each.current && name.second == transport_kind::tcp)
      on_tcp.insert(name.first);
  const bool has_tcp = node_.driver_of(transport_kind::tcp) != nullptr;
  for (const auto& key : courtship_.take_due(on_tcp, has_tcp, self_.now())) {
    const auto found = slots_.find({key, transport_kind::rdma});
    // A kernel that gets a request drops the link that it has.
    if (is_winding_down_ || (found != slots_.end() && !found->second.is_vacant()) ||
        !node_.settings.admission.check_kernel(key.remote))
      continue;
    const auto id = node_.next_link_id();
    courtship_.began(key, id);
    node_.drivers.front()->dial_kernel(key,
                                       {self_.handle(), {id, {EIO, "the link's actor failed"}}});
  }
}

} // namespace rdsd
