#include "api/control/event_watch.hpp"

#include "api/base/uncancellable.hpp"
#include "api/control/simulation.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>

namespace rdsd::control {
namespace {

using watch_clock = std::chrono::steady_clock;

constexpr std::chrono::seconds longest_wait_to_subscribe{20};
/// Only a daemon that is stopped, and has a full backlog, keeps a connection waiting.
constexpr std::chrono::seconds longest_wait_to_connect{1};
constexpr std::chrono::milliseconds first_retry{10};
constexpr std::chrono::milliseconds slowest_retry{1000};

result<> add_to_epoll(const unique_fd& epoll, int fd) {
  epoll_event wanted{.events = EPOLLIN};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &wanted) != 0)
    return system_failure("cannot watch for events");
  return {};
}

} // namespace

result<std::unique_ptr<event_watch>> event_watch::open(const std::string& path,
                                                       event_priority least, bool wants_history) {
  auto made = std::make_unique<event_watch>(least, wants_history);
  if (const auto started = made->start(path); !started)
    return started.error();
  return made;
}

result<> event_watch::start(const std::string& path) {
  epoll_ = unique_fd{epoll_create1(EPOLL_CLOEXEC)};
  bell_ = unique_fd{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  alarm_ = unique_fd{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  if (!epoll_ || !bell_ || !alarm_)
    return system_failure("cannot watch for events");
  for (const auto* each : {&bell_, &alarm_})
    if (auto added = add_to_epoll(epoll_, each->get()); !added)
      return added;
  path_ = path;
  if (auto connected = connect(); !connected)
    return connected;
  path_ = daemon_->path();
  embedded_ = daemon_->embedded();
  for (const auto until = library_time() + longest_wait_to_subscribe; !follower_.has_begun();) {
    if (const auto woken = wait(until); !woken && woken.error().code != EINTR)
      return failure{ENETDOWN, "the rdsd at " + path_ + " does not answer"};
    if (auto taken = take_message(); !taken && taken.error().code != EAGAIN)
      return taken;
  }
  return catch_up();
}

result<node_event> event_watch::next(watch_clock::time_point until) {
  for (bool has_waited = false;; has_waited = true) {
    {
      const client::uncancellable to_the_end;
      const std::lock_guard lock{mutex_};
      const auto going = catch_up();
      if (!news_.empty()) {
        auto first = std::move(news_.front());
        news_.pop_front();
        if (eventfd_t ignored = 0; news_.empty()) {
          eventfd_read(bell_.get(), &ignored);
          std::ignore = catch_up(); // The next call meets its failure again.
        }
        return first;
      }
      if (!going)
        return going.error();
    }
    if (has_waited && library_time() >= until)
      return failure{ETIMEDOUT, "time ran out waiting for an event"};
    if (const auto woken = wait(until); !woken)
      return woken.error();
  }
}

bool event_watch::has_caught_up() {
  const std::lock_guard lock{mutex_};
  return news_.empty() && !node_has_more_;
}

result<> event_watch::catch_up() {
  if (!news_.empty())
    return {};
  if (!daemon_ && embedded_ && find_local_node(path_) != embedded_)
    return failure{ENETDOWN, "the embedded node has ended"};
  result<> going;
  if (std::uint64_t expiries = 0; !daemon_) {
    if (read(alarm_.get(), &expiries, sizeof expiries) > 0)
      going = connect();
  } else if (!owes_poll_) {
    going = take_message();
  }
  if (going && news_.empty() && std::exchange(owes_poll_, false))
    going = send_poll();
  if (!going && going.error().code != EAGAIN)
    lose_contact(going.error());
  return {};
}

result<> event_watch::connect() {
  auto opened = daemon_connection::open(path_, longest_wait_to_connect);
  if (!opened)
    return opened.error();
  daemon_ = std::move(*opened);
  awaits_reply_ = true;
  if (auto added = add_to_epoll(epoll_, daemon_->fd()); !added)
    return added;
  return daemon_->send_request({.what = verb::watch_events});
}

result<> event_watch::take_message() {
  if (pollfd entry{daemon_->fd(), POLLIN, 0}; poll(&entry, 1, 0) <= 0)
    return failure{EAGAIN, {}};
  if (std::exchange(awaits_reply_, false)) {
    const auto got = daemon_->take_answer(verb::watch_events);
    return got ? send_poll() : got.error();
  }
  std::string bytes(max_batch_bytes, '\0');
  descriptors unwanted;
  const auto size = receive_message(daemon_->fd(), std::as_writable_bytes(std::span{bytes}),
                                    unwanted, MSG_DONTWAIT);
  if (!size || *size == 0)
    return failure{ENETDOWN, "the rdsd at " + path_ + " has gone away"};
  auto batch = parse_batch(std::string_view{bytes}.substr(0, *size));
  if (!batch)
    return batch.error();
  node_has_more_ = batch->has_more;
  owes_poll_ = true;
  retry_after_ = {};
  add(follower_.take(std::move(*batch)));
  return {};
}

result<> event_watch::send_poll() {
  const auto bytes = encode_poll(follower_.next_poll());
  if (send_message(daemon_->fd(), std::as_bytes(std::span{bytes}), {-1, -1}, MSG_DONTWAIT) != 0)
    return failure{ENETDOWN, "the rdsd at " + path_ + " has gone away"};
  return {};
}

void event_watch::lose_contact(const failure& why) {
  if (daemon_) // A child of fork may keep the connection open.
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, daemon_->fd(), nullptr);
  daemon_.reset();
  owes_poll_ = false;
  add(follower_.lose_contact(why.text));
  // The alarm keeps real time. A simulated node answers once it has a daemon again.
  if (is_simulated() && connect())
    return;
  retry_after_ = std::clamp(2 * retry_after_, first_retry, slowest_retry);
  const itimerspec once{
      .it_value = {retry_after_.count() / 1000, retry_after_.count() % 1000 * 1'000'000}};
  timerfd_settime(alarm_.get(), 0, &once, nullptr);
}

void event_watch::add(std::vector<node_event> news) {
  std::ranges::move(news, std::back_inserter(news_));
  if (!news_.empty())
    eventfd_write(bell_.get(), 1);
}

result<> event_watch::wait(watch_clock::time_point until) const {
  pollfd entry{epoll_.get(), POLLIN, 0};
  int error = 0;
  if (auto* driver = embedded_ ? embedded_->driver() : nullptr) {
    error = driver->run_until([&entry] { return poll(&entry, 1, 0) > 0; }, until);
  } else {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - library_time());
    const auto ready =
        poll(&entry, 1,
             until == watch_clock::time_point::max()
                 ? -1
                 : static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX)));
    error = ready > 0 ? 0 : ready == 0 ? ETIMEDOUT : errno;
  }
  if (error == 0)
    return {};
  if (error == ETIMEDOUT)
    return failure{error, "time ran out waiting for an event"};
  if (error == EDEADLK)
    return failure{error, "the call would wait for ever: the simulated node has no event"};
  return error == ENETDOWN ? failure{error, "the embedded node has ended"}
                           : system_failure("cannot wait for an event", error);
}

} // namespace rdsd::control
