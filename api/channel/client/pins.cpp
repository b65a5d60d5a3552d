#include "api/channel/client/pins.hpp"

#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

/// Succeeds unless a living thread holds it.
bool try_hold(pthread_mutex_t& holder) {
  const int error = keeping_pending(pthread_mutex_trylock, holder);
  return error == 0 || (error == EOWNERDEAD && pthread_mutex_consistent(&holder) == 0);
}

void let_go(pin_table& table, std::uint32_t index) {
  // Pairs with the load in `page_map::find_room`, after which the place may be overwritten.
  table.places[index].store({}, std::memory_order_release);
  keeping_pending(pthread_mutex_unlock, table.holders[index]);
}

} // namespace

pin::pin(pin_table& table, extent place) {
  if (try_take(table, place))
    return;
  sweep_pins(table);
  try_take(table, place);
}

pin::~pin() {
  if (table_ != nullptr)
    let_go(*table_, index_);
}

bool pin::try_take(pin_table& table, extent place) {
  const auto places = table.in_use();
  std::uint64_t bytes = place.size;
  for (const auto& each : places)
    bytes += each.load(relaxed).size;
  for (index_ = 0; index_ < max_pins && bytes <= max_pinned_bytes; ++index_) {
    if (index_ >= places.size()) {
      prepare_lock(table.holders[index_]);
      table.used = index_ + 1;
    }
    if (table.places[index_].load(relaxed).size == 0 && try_hold(table.holders[index_])) {
      table.places[index_].store(place, std::memory_order_release);
      table_ = &table;
      return true;
    }
  }
  return false;
}

void sweep_pins(pin_table& table) {
  for (std::uint32_t index = 0; index < table.in_use().size(); ++index)
    if (table.places[index].load(relaxed).size != 0 && try_hold(table.holders[index]))
      let_go(table, index);
}

} // namespace rdsd::channel
