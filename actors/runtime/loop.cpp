#include "actors/runtime/loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace rdsd::rt {
namespace {

/// After so many waits that polling could not have shortened, the loop sleeps at once.
constexpr unsigned most_long_waits = 3;
/// Even a busy loop stops looking at a quiet channel, so that a turn stays short.
constexpr std::chrono::milliseconds longest_look{100};

int checked(int returned, const char* action) {
  if (returned < 0)
    throw std::system_error{errno, std::generic_category(), action};
  return returned;
}

} // namespace

loop::loop()
    : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an event loop")),
      wake_(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot create an event loop")),
      alarm_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                     "cannot create an event loop")),
      now_(clock::now()) {
  for (auto* own : {&wake_, &alarm_}) {
    epoll_event event{EPOLLIN, {.ptr = own}};
    checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, own->get(), &event),
            "cannot watch a descriptor");
  }
}

void loop::run() {
  enter();
  is_asleep_ = false;
  last_work_ = now_;
  while (!is_stopped()) {
    if (has_ready_actors() || is_polling() || poll_window_ == busy || keeps_polling(last_work_))
      dispatch(false);
    else
      sleep();
    if (work()) {
      last_work_ = now_;
    } else if (poll_window_ == busy || keeps_polling(last_work_)) {
      now_ = gauge_.yield();
      // Whoever ran meanwhile has likely written to a channel, and that can be seen at once.
      if (work())
        last_work_ = now_;
    }
  }
}

void loop::sleep() {
  is_asleep_ = true;
  set_alarm();
  dispatch(!has_inbox());
  is_asleep_ = false;
  // The wake-up is part of the wait, and polling would have saved it.
  const bool was_short = now_ - last_work_ < 4 * poll_window_;
  long_waits_ = was_short ? 0 : std::min(long_waits_ + 1, most_long_waits);
}

bool loop::keeps_polling(clock::time_point last_work) const {
  if (poll_window_ == busy)
    return now_ - last_work < longest_look;
  return now_ - last_work < poll_window_ && long_waits_ < most_long_waits && gauge_.pays(now_);
}

bool loop::work() {
  take_inbox();
  fire_timers();
  poll_hooks();
  return run_actors();
}

bool loop::turn(clock::duration longest) {
  is_asleep_ = true;
  const bool may_sleep = longest > clock::duration{} && !has_ready_actors() && !has_inbox();
  if (may_sleep)
    set_alarm(clock::now() + longest);
  dispatch(may_sleep);
  return finish_work();
}

bool loop::catch_up() {
  now_ = clock::now();
  return finish_work();
}

bool loop::finish_work() {
  is_asleep_ = true;
  bool any = false;
  for (int rounds = 0; rounds < 16; ++rounds) {
    any = work() || any;
    if (!has_ready_actors() && !is_polling())
      return any;
  }
  eventfd_write(wake_.get(), 1); // The rest can wait until the descriptors have had their turn.
  return any;
}

void loop::stop() {
  stopping_.store(true, std::memory_order_release);
  eventfd_write(wake_.get(), 1);
}

void loop::wake() {
  if (is_asleep_ && is_asleep_.exchange(false))
    eventfd_write(wake_.get(), 1);
}

void loop::advance_to(clock::time_point when) {
  now_ = std::max(now_, when);
  fire_timers();
  poll_hooks();
}

std::optional<clock::time_point> loop::next_deadline() const {
  return timers_.empty() ? std::nullopt : std::optional{timers_.begin()->first};
}

/// A timeout in `epoll_wait` would set and cancel a kernel timer with every sleep, which takes
/// microseconds. This moves one only forwards, and lets it go off in vain.
void loop::set_alarm(clock::time_point at_the_latest) {
  const auto due = std::min(at_the_latest, next_deadline().value_or(at_the_latest));
  if (due >= alarm_at_)
    return;
  alarm_at_ = due;
  const auto since_boot = due.time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
  const itimerspec once{.it_value = {seconds.count(), (since_boot - seconds).count()}};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &once, nullptr);
}

void loop::dispatch(bool may_sleep) {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), may_sleep ? -1 : 0);
  was_interrupted_ = count < 0;
  now_ = std::max(now_, clock::now()); // A virtual clock is far ahead of the real one.
  for (int i = 0; i < count; ++i) {
    const auto& event = events[static_cast<std::size_t>(i)];
    if (event.data.ptr != &wake_ && event.data.ptr != &alarm_) {
      static_cast<watch*>(event.data.ptr)->on_ready_(event.events);
      continue;
    }
    eventfd_t ignored = 0; // A timer gives the same eight bytes.
    eventfd_read(static_cast<unique_fd*>(event.data.ptr)->get(), &ignored);
    if (event.data.ptr == &alarm_)
      alarm_at_ = clock::time_point::max();
  }
}

void loop::fire_timers() {
  while (!timers_.empty() && timers_.begin()->first <= now_) {
    timer& due = *timers_.begin()->second;
    due.cancel();
    due.on_expiry_();
  }
}

void loop::poll_hooks() {
  std::erase_if(hooks_, [this](poll_hook* hook) {
    if (hook->poll_())
      hook->last_work_ = now_;
    else if (!keeps_polling(hook->last_work_) && hook->park_())
      hook->polling_ = false;
    return !hook->polling_;
  });
}

watch::watch(loop& home, int fd, std::uint32_t events, std::function<void(std::uint32_t)> on_ready)
    : home_(home), fd_(fd), events_(events), on_ready_(std::move(on_ready)) {
  epoll_event event{events, {.ptr = this}};
  checked(epoll_ctl(home_.epoll_.get(), EPOLL_CTL_ADD, fd, &event), "cannot watch a descriptor");
}

watch::~watch() {
  epoll_ctl(home_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
}

void watch::change(std::uint32_t events) {
  if (std::exchange(events_, events) == events)
    return;
  epoll_event event{events, {.ptr = this}};
  checked(epoll_ctl(home_.epoll_.get(), EPOLL_CTL_MOD, fd_, &event), "cannot watch a descriptor");
}

void timer::start(clock::duration delay) {
  cancel();
  entry_ = home_.timers_.emplace(home_.now_ + delay, this);
  running_ = true;
}

void timer::cancel() {
  if (std::exchange(running_, false))
    home_.timers_.erase(entry_);
}

void poll_hook::start() {
  last_work_ = home_.now_;
  if (!std::exchange(polling_, true))
    home_.hooks_.push_back(this);
}

void poll_hook::stop() {
  if (std::exchange(polling_, false))
    std::erase(home_.hooks_, this);
}

} // namespace rdsd::rt
