#include "api/client/waiting.hpp"

#include "api/base/poll_gauge.hpp"
#include "api/channel/futex.hpp"
#include "api/client/poll_habit.hpp"
#include "api/client/signals.hpp"

#include <rdsd/rds.h>

#include <poll.h>

#include <charconv>

namespace rdsd::client {
namespace {

/// A futex cannot notice that the node has died, so its sleeper looks this often. An odd period
/// keeps that from falling in step with a program's alarm, whose EINTR would then be missed.
constexpr std::chrono::milliseconds look_again_after{730};

/// From polling: it is time to sleep.
constexpr int not_yet = -1;

thread_local poll_gauge gauge;
thread_local poll_habit habit;

result<int> parse_poll_us(const char* setting) {
  const std::string_view text = setting == nullptr ? "" : setting;
  if (text.empty() || text == "adaptive")
    return RDSD_POLL_ADAPTIVE;
  if (text == "forever")
    return RDSD_POLL_FOREVER;
  int microseconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), microseconds);
  if (error != std::errc{} || end != text.end() || microseconds < 0)
    return failure{EINVAL, "RDSD_POLL_US must be adaptive, forever, or from 0 to 2147483647"};
  return microseconds;
}

/// One wait: it polls as the socket's policy says, and then sleeps. A poller yields between looks,
/// since plain spinning would starve the process that it waits for.
class waiter {
public:
  waiter(client_socket& socket, const deadline& until)
      : socket_(socket), until_(until), driver_(socket.driver()),
        poll_us_(is_simulated() ? 0 : poll_us_of(socket)) {}

  /// The first stretch, which is too short to look out for anything else. Returns `is_done()`.
  template <class Condition>
  bool poll_briefly(const Condition& is_done) {
    if (poll_us_ != RDSD_POLL_ADAPTIVE)
      return poll_stretch(is_done);
    if (!habit.wants_to_poll() || !gauge.pays(now_))
      return false;
    const bool paid = poll_stretch(is_done);
    habit.note_poll(paid);
    return paid;
  }

  /// Whatever polling is left to do. Returns as a wait does, or `not_yet`.
  template <class Condition>
  int poll_on(const Condition& is_done) {
    if (poll_us_ == RDSD_POLL_ADAPTIVE || !may_poll())
      return not_yet;
    const signal_gate signals;
    while (may_poll()) {
      if (poll_stretch(is_done))
        return 0;
      if (signals.is_interrupted())
        return EINTR;
      if (socket_.fd() < 0) // A signal handler has closed it.
        return EBADF;
      if (socket_.has_hung_up())
        return ENETDOWN;
    }
    return not_yet;
  }

  /// A node that has no thread is run until `is_done` instead.
  template <class Condition, class Sleep>
  int sleep(const Condition& is_done, Sleep in_the_kernel) {
    if (socket_.fd() < 0)
      return EBADF;
    const int error = driver_ == nullptr ? in_the_kernel() : drive(is_done);
    habit.note_sleep(clock::now() - start_);
    return error;
  }

private:
  bool is_simulated() const { return driver_ != nullptr && control::is_simulated(); }

  /// In one piece, so that the simulation can tell a wait that has no end.
  int simulate(const std::function<bool()>& is_done) {
    const int error =
        driver_->run_until([&] { return is_done() || socket_.has_hung_up(); }, until_.when());
    return error == 0 && !is_done() && socket_.has_hung_up() ? ENETDOWN : error;
  }

  int drive(const std::function<bool()>& is_done) {
    if (is_simulated())
      return simulate(is_done);
    const int error =
        driver_->run_until(is_done, std::min(until_.when(), clock::now() + look_again_after));
    if (error == ETIMEDOUT && socket_.has_hung_up())
      return ENETDOWN;
    const bool goes_on = error == ETIMEDOUT ? !until_.has_passed(clock::now())
                                            : error == EINTR && every_handler_restarts();
    return goes_on ? 0 : error;
  }

  bool may_poll() const {
    if (until_.has_passed(now_))
      return false;
    if (poll_us_ == RDSD_POLL_ADAPTIVE)
      return gauge.pays(now_);
    return poll_us_ == RDSD_POLL_FOREVER || now_ - start_ < std::chrono::microseconds{poll_us_};
  }

  template <class Condition>
  bool poll_stretch(const Condition& is_done) {
    for (const auto end = now_ + poll_habit::window; !is_done(); now_ = gauge.yield()) {
      if (now_ >= end || !may_poll())
        return false;
      if (driver_ != nullptr && driver_->poll() && is_done())
        break;
    }
    return true;
  }

  client_socket& socket_;
  const deadline& until_;
  control::node_driver* driver_;
  int poll_us_;
  clock::time_point start_ = clock::now();
  clock::time_point now_ = start_;
};

/// While it lives the node may leave out the token for one datagram, which the caller must then
/// look for.
class poller_notice {
public:
  poller_notice(channel::receive_side& side, bool will_take) : side_(side) {
    if (will_take)
      side_.has_poller.store(1, channel::relaxed);
  }
  poller_notice(const poller_notice&) = delete;
  poller_notice& operator=(const poller_notice&) = delete;
  ~poller_notice() {
    if (side_.has_poller != 0)
      side_.has_poller = 0;
  }

private:
  channel::receive_side& side_;
};

/// Until `fd`, which is the socket's or its event descriptor, holds a token.
/// A thread may be cancelled here, which would leave AddressSanitizer's marks on the stack.
[[gnu::no_sanitize_address]] int sleep_on_token(int fd, const deadline& until) {
  if (fd < 0) // A signal handler has closed it.
    return EBADF;
  if (until.is_never()) {
    std::byte token{};
    if (const auto got = recv(fd, &token, 1, MSG_PEEK); got >= 0)
      return got > 0 ? 0 : ENETDOWN;
    if (errno != EAGAIN) // Otherwise the descriptor was made non-blocking.
      return errno == EINTR || errno == EBADF ? errno : ENETDOWN;
  }
  pollfd entry{fd, POLLIN, 0};
  const timespec left = channel::to_timespec(until.left());
  const int ready = ppoll(&entry, 1, until.is_never() ? nullptr : &left, nullptr);
  if (ready < 0)
    return errno == EINTR && every_handler_restarts() ? 0 : errno;
  if (ready == 0)
    return ETIMEDOUT;
  return entry.revents == POLLIN ? 0 : ENETDOWN;
}

/// Until the node has moved `send_side::progress` on from `seen`. It may return 0 early.
int sleep_on_progress(client_socket& socket, std::uint32_t seen, const deadline& until) {
  if (socket.has_hung_up())
    return ENETDOWN;
  const auto left = until.left();
  if (left == clock::duration{})
    return ETIMEDOUT;
  const int error = channel::futex_wait(socket.state().send.progress, seen,
                                        std::min<clock::duration>(left, look_again_after));
  return error == EINTR && !every_handler_restarts() ? EINTR : 0;
}

int refuse_to_wait(client_socket& socket) {
  if (auto* driver = socket.driver();
      driver != nullptr && driver->poll() && !socket.receiving().seems_empty())
    return 0;
  return socket.has_hung_up() ? ENETDOWN : EAGAIN;
}

} // namespace

const result<int>& default_poll_us() {
  // Never destroyed, since other threads may run during exit.
  static const auto* const setting = new result<int>{parse_poll_us(secure_getenv("RDSD_POLL_US"))};
  return *setting;
}

int poll_us_of(const client_socket& socket) {
  if (socket.state().has_poll_us != 0)
    return socket.state().poll_us;
  return default_poll_us() ? *default_poll_us() : RDSD_POLL_ADAPTIVE;
}

int wait_for_datagram(client_socket& socket, int flags, const deadline& until) {
  // A descriptor that was blocking is asked again only after a brief poll, which mostly suffices.
  const bool asks_first = socket.was_nonblocking();
  if ((flags & MSG_DONTWAIT) != 0 || (asks_first && socket.is_nonblocking()))
    return refuse_to_wait(socket);
  const auto& side = socket.state().receive;
  const auto has_come = [&side, &state = socket.state()] {
    return !side.is_empty() || state.monitored_port_has_cleared();
  };
  waiter wait{socket, until};
  int error = 0;
  {
    const poller_notice notice{socket.state().receive, (flags & MSG_PEEK) == 0};
    if (wait.poll_briefly(has_come))
      return 0;
    error =
        !asks_first && socket.is_nonblocking() ? refuse_to_wait(socket) : wait.poll_on(has_come);
    // Whoever runs the node sees the datagram without a token, even after sleeping.
    if (error == not_yet && socket.driver() != nullptr)
      error = wait.sleep(has_come, [] { return 0; });
  }
  if (has_come())
    return 0;
  if (error != not_yet)
    return error;
  // Zero-copy completions and unmonitored ports keep the descriptor readable, but end no wait.
  if (side.has_news())
    return wait_for_progress(socket, until, [&] { return has_come() || !side.has_news(); });
  return wait.sleep(has_come, [&] { return sleep_on_token(socket.fd(), until); });
}

int wait_for_event(client_socket& socket, int events, const deadline& until) {
  const auto has_come = [&side = socket.state().send] { return side.event_token.raised != 0; };
  waiter wait{socket, until};
  const int error = wait.poll_briefly(has_come) ? 0 : wait.poll_on(has_come);
  // The flag goes up before the token is sent, and a node may die in between.
  if (error == 0)
    return socket.driver() != nullptr ? 0 : sleep_on_token(events, until);
  return error != not_yet ? error
                          : wait.sleep(has_come, [&] { return sleep_on_token(events, until); });
}

int wait_for_progress(client_socket& socket, const deadline& until,
                      const std::function<bool()>& is_done) {
  if (is_done())
    return 0;
  waiter wait{socket, until};
  if (wait.poll_briefly(is_done))
    return 0;
  int error = wait.poll_on(is_done);
  for (auto& side = socket.state().send; error == not_yet;) {
    const auto seen = side.progress.load();
    side.has_sleepers = 1;
    if (is_done())
      return 0;
    const auto has_moved = [&] { return side.progress != seen; };
    if (const int woke =
            wait.sleep(has_moved, [&] { return sleep_on_progress(socket, seen, until); }))
      error = woke;
  }
  return error == 0 || (error != EINTR && is_done()) ? 0 : error;
}

} // namespace rdsd::client
