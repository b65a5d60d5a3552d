#include "transport/rdma/channel_windows.hpp"

#include "transport/rdma/limits.hpp"

#include <algorithm>

namespace rdsd::rdma {
namespace {

constexpr unsigned pause_after_refusal = 4096;

} // namespace

channel_windows::~channel_windows() {
  while (!entries_.empty())
    drop(entries_.begin());
}

std::shared_ptr<const window> channel_windows::find(const lent_area& area, const std::byte* place) {
  const auto offset = static_cast<std::size_t>(place - area.bytes.data());
  const auto rest = area.bytes.subspan(offset - offset % window_bytes);
  if (const auto known = entries_.find(rest.data()); known != entries_.end()) {
    if (!known->second.life.expired()) {
      known->second.idle_sweeps = 0;
      return known->second.registered;
    }
    // Another channel is mapped here now, and the device would read the pages of the old one.
    drop(known);
  }
  return add(rest.first(std::min(rest.size(), window_bytes)), area);
}

void channel_windows::sweep() {
  drop_if([&](entry& each) {
    return ++each.idle_sweeps > window_idle_sweeps || each.life.expired() || budget_->is_tight();
  });
}

void channel_windows::shed() {
  drop_if([](entry& /*each*/) { return true; });
}

std::shared_ptr<const window> channel_windows::add(byte_view bytes, const lent_area& area) {
  if (pause_ > 0) {
    --pause_;
    return nullptr;
  }
  if (!budget_->take_if_plentiful(bytes.size()))
    return nullptr;
  auto made = register_(bytes);
  if (!made) {
    budget_->give_back(bytes.size());
    pause_ = pause_after_refusal;
    return nullptr;
  }
  ++registrations_;
  auto& added = entries_[bytes.data()] = {std::make_shared<window>(std::move(*made)), area.life};
  return added.registered;
}

channel_windows::table::iterator channel_windows::drop(table::iterator which) {
  const auto size = which->second.registered->bytes.size();
  const auto next = entries_.erase(which);
  budget_->give_back(size);
  return next;
}

void channel_windows::drop_if(const std::function<bool(entry&)>& is_due) {
  for (auto each = entries_.begin(); each != entries_.end();)
    each = each->second.registered.use_count() == 1 && is_due(each->second) ? drop(each)
                                                                            : std::next(each);
}

} // namespace rdsd::rdma
