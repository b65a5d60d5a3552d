#include "actors/daemon/roll_call.hpp"

#include "actors/runtime/log.hpp"

namespace rdsd {

roll_call::roll_call(std::vector<rt::loop*> loops, rt::clock::duration interval,
                     std::function<void()> on_all_present)
    : loops_(std::move(loops)), interval_(interval), on_all_present_(std::move(on_all_present)),
      is_awaited_(std::make_shared<std::vector<std::atomic<bool>>>(loops_.size())),
      timer_(*loops_.front(), [this] { count_answers(); }) {
  call();
  timer_.start(interval_);
}

void roll_call::call() {
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    (*is_awaited_)[index] = true;
    loops_[index]->post([is_awaited = is_awaited_, index] { (*is_awaited)[index] = false; });
  }
}

void roll_call::count_answers() {
  timer_.start(interval_);
  bool are_all_present = true;
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    if ((*is_awaited_)[index]) {
      log::warning("loop {} is not turning, so the watchdog is not put off", index);
      are_all_present = false;
    }
  }
  if (are_all_present) {
    on_all_present_();
    call();
  }
}

} // namespace rdsd
