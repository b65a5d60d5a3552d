#include "actors/runtime/loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace rdsd::rt {
namespace {

int checked(int returned, const char* action) {
  if (returned < 0)
    throw std::system_error{errno, std::generic_category(), action};
  return returned;
}

} // namespace

loop::loop()
    : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an event loop")),
      wake_(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot create an event loop")),
      now_(clock::now()) {
  epoll_event event{EPOLLIN, {.ptr = nullptr}};
  checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &event), "cannot watch a descriptor");
}

void loop::run() {
  enter();
  auto last_work = now_;
  while (!stopping_.load(std::memory_order_acquire)) {
    const bool polling = has_ready_actors() || is_polling() || keeps_polling(last_work);
    dispatch(polling ? 0 : sleep_ms());
    fire_timers();
    poll_hooks();
    if (run_actors())
      last_work = now_;
    else if (polling && gauge_.pays(now_))
      gauge_.yield();
  }
}

void loop::stop() {
  stopping_.store(true, std::memory_order_release);
  wake();
}

void loop::wake() {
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

int loop::sleep_ms() const {
  if (timers_.empty())
    return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - now_);
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000));
}

void loop::dispatch(int timeout_ms) {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms);
  now_ = clock::now();
  for (int i = 0; i < count; ++i) {
    const auto& event = events[static_cast<std::size_t>(i)];
    if (auto* target = static_cast<watch*>(event.data.ptr)) {
      target->on_ready_(event.events);
    } else {
      eventfd_t ignored = 0;
      eventfd_read(wake_.get(), &ignored);
      woken();
    }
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
