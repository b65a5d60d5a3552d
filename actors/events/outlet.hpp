#pragma once

#include "actors/events/funnel.hpp"
#include "actors/events/messages.hpp"
#include "actors/runtime/loop.hpp"

namespace rdsd {

/// One loop's way to the events actor. Its timer runs only while the funnel holds something.
class event_outlet {
public:
  event_outlet(rt::loop& home, events_actor to)
      : home_(home), to_(std::move(to)), timer_(home, [this] { end_window(); }) {}

  const events_actor& actor() const { return to_; }

  bool raise(node_event event, bool must_name) {
    const bool is_named = funnel_.add(std::move(event), now(), must_name);
    pass_on();
    return is_named;
  }

private:
  event_funnel::moment now() const {
    return std::chrono::floor<event_funnel::moment>(home_.now().time_since_epoch());
  }

  /// No actor is around it to fail in its place. What is held stays for the next event.
  void end_window() try {
    funnel_.advance(now());
    pass_on();
  } catch (const std::bad_alloc&) {
    return;
  }

  void pass_on() {
    if (const auto due = funnel_.deadline(); due && !timer_.is_running())
      timer_.start(*due - now());
    if (!funnel_.has_ready())
      return;
    events_raised news{funnel_.take_ready()};
    const auto to_wall_time = wall_time() - now();
    for (auto& each : news.events) {
      each.first_time += to_wall_time;
      each.time += to_wall_time;
    }
    rt::tell(to_, std::move(news));
  }

  rt::loop& home_;
  events_actor to_;
  event_funnel funnel_;
  rt::timer timer_;
};

} // namespace rdsd
