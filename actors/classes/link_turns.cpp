#include "actors/classes/link_turns.hpp"

namespace rdsd {

void link_turns::on(turn_wish& message) {
  scheduler_.set(message.lane, message.load, self_.now());
  if (message.connection)
    connections_.try_emplace(message.lane, std::move(message.connection));
  else
    connections_.erase(message.lane);
}

void link_turns::on(const turn_over& message) {
  is_out_ = false;
  scheduler_.charge(message.bytes);
  gauge_.note_sent(message.bytes, self_.now());
}

void link_turns::give() {
  const auto turn = scheduler_.next(node_.settings.classes, gauge_.bytes(), self_.now());
  if (!turn) {
    if (const auto due = scheduler_.due())
      timer_.start(*due - self_.now());
    return;
  }
  is_out_ = true;
  rt::tell(connections_.at(turn->lane), turn_granted{turn->lane,
                                                     turn->bytes,
                                                     turn->may_hold_bytes,
                                                     turn->may_begin_bytes,
                                                     takes_short_fragments_,
                                                     {self_.handle(), {}}});
  auto& counts = node_.counters.of_class(turn->tos);
  counts.add(class_counter::turns);
  counts.add(class_counter::turns_delayed_by_rate, turn->waited_for_rate ? 1 : 0);
  counts.add(class_counter::turns_delayed_by_buffer, turn->waited_for_buffer ? 1 : 0);
  counts.add(class_counter::turn_wait_us,
             static_cast<std::uint64_t>(turn->waited / std::chrono::microseconds{1}));
}

} // namespace rdsd
