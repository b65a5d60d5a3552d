// The floors: one TCP connection with no framing, no acknowledgement and no library.
#include "api/base/poll_gauge.hpp"
#include "api/client/poll_habit.hpp"
#include "integration/bench/worker/play.hpp"
#include "integration/harness/network.hpp"
#include "integration/harness/verdict.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace rdsd::bench {
namespace {

using harness::checked;

/// It sleeps in `recv`. A stream goes in large writes.
class tcp_port {
public:
  explicit tcp_port(const part& me)
      : message_bytes_(me.work().message_bytes),
        block_(write_bytes - (write_bytes % message_bytes_)) {
    const auto own = harness::value_of(endpoint::parse(me.own_name()));
    if (!me.is_sender) {
      listener_ = harness::tcp_listen(own);
      return;
    }
    connection_ = harness::tcp_connect(
        own.address, harness::value_of(endpoint::parse(me.receiver_names().at(0))));
    checked(connection_.get(), "cannot connect");
  }

  std::string name() const {
    return listener_ ? to_string(harness::tcp_local_endpoint(listener_.get())) : "";
  }

  void send(std::span<const std::byte> bytes, std::size_t /*receiver*/) {
    while (!bytes.empty())
      bytes = bytes.subspan(static_cast<std::size_t>(
          checked(::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "cannot send")));
  }

  std::size_t receive(std::span<std::byte> buffer) {
    for (auto rest = buffer; !rest.empty();)
      rest = rest.subspan(read(rest, 0));
    return buffer.size();
  }

  void send_some(outbox& out) {
    out.stamp_all(block_.bytes(), message_bytes_);
    send(block_.bytes(), 0);
  }

  void receive_some(inbox& in) {
    const auto block = block_.bytes();
    const std::size_t got = read(block, 0);
    receive(block.subspan(got, (message_bytes_ - (got % message_bytes_)) % message_bytes_));
    for (std::size_t at = 0; at < got; at += message_bytes_)
      in.check(&block[at], message_bytes_);
  }

protected:
  int fd() {
    if (!connection_) [[unlikely]]
      connection_.reset(checked(::accept(listener_.get(), nullptr, nullptr), "cannot accept"));
    return connection_.get();
  }

  /// Returns 0 only if it may not wait.
  std::size_t read(std::span<std::byte> room, int flags) {
    const auto got = ::recv(fd(), room.data(), room.size(), flags);
    if (got == 0)
      throw std::runtime_error{"the connection ended early"};
    return got < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(got, "cannot read"));
  }

private:
  static constexpr std::size_t write_bytes = 256 << 10;

  std::size_t message_bytes_;
  message_buffer block_;
  unique_fd listener_;
  unique_fd connection_;
};

/// Waits as the client library does by default, and with its rules: it polls for `is_done` while
/// that pays, and otherwise calls `sleep`.
void wait_adaptively(const auto& is_done, const auto& sleep) {
  thread_local poll_gauge gauge;
  thread_local client::poll_habit habit;
  auto now = clock::now();
  if (habit.wants_to_poll() && gauge.pays(now)) {
    bool paid = false;
    for (const auto end = now + client::poll_habit::window;
         !(paid = is_done()) && now < end && gauge.pays(now);)
      now = gauge.yield();
    habit.note_poll(paid);
    if (paid)
      return;
  }
  sleep();
  habit.note_sleep(clock::now() - now);
}

class polling_tcp_port : public tcp_port {
public:
  using tcp_port::tcp_port;

  std::size_t receive(std::span<std::byte> buffer) {
    std::size_t got = 0;
    wait_adaptively([&] { return (got = read(buffer, MSG_DONTWAIT)) > 0; },
                    [&] { got = read(buffer, 0); });
    return got + tcp_port::receive(buffer.subspan(got));
  }
};

/// It reads only once epoll says so, as anything must that serves many connections.
class epoll_tcp_port : public tcp_port {
public:
  explicit epoll_tcp_port(const part& me)
      : tcp_port(me), polls_(me.shared.via == carrier::tcp_epoll_polling) {}

  std::size_t receive(std::span<std::byte> buffer) {
    if (polls_)
      wait_adaptively([&] { return is_readable(0); }, [&] { is_readable(-1); });
    else
      is_readable(-1);
    return tcp_port::receive(buffer);
  }

private:
  bool is_readable(int timeout_ms) {
    epoll_event event{.events = EPOLLIN};
    if (!epoll_) [[unlikely]] {
      epoll_.reset(checked(::epoll_create1(0), "cannot make an epoll set"));
      checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd(), &event), "cannot watch a socket");
    }
    const int ready = ::epoll_wait(epoll_.get(), &event, 1, timeout_ms);
    return (ready >= 0 || errno != EINTR) && checked(ready, "cannot wait") > 0;
  }

  bool polls_;
  unique_fd epoll_;
};

/// Passes one message at a time between two threads, with a system call only to wake a sleeper.
class hatch {
public:
  explicit hatch(std::size_t message_bytes) : message_(message_bytes) {}

  std::span<std::byte> message() { return message_.bytes(); }
  bool is_full() const { return full_; }
  void set_empty() { full_ = false; }
  void set_full() {
    full_ = true;
    if (has_sleeper_)
      checked(::eventfd_write(bell_.get(), 1), "cannot wake a thread");
  }

  /// Until it is full, or `other` is readable. It may return early.
  void sleep(int other = -1) {
    has_sleeper_ = true;
    std::array<pollfd, 2> watched{{{bell_.get(), POLLIN, 0}, {other, POLLIN, 0}}};
    if (!full_)
      checked(::poll(watched.data(), watched.size(), -1), "cannot poll");
    has_sleeper_ = false;
    if (eventfd_t rings = 0; watched[0].revents != 0)
      checked(::eventfd_read(bell_.get(), &rings), "cannot wake");
  }

private:
  message_buffer message_;
  unique_fd bell_{checked(::eventfd(0, 0), "cannot make an eventfd")};
  std::atomic<bool> full_ = false;
  std::atomic<bool> has_sleeper_ = false;
};

/// For round trips: a thread of its own works the socket, as an embedded node's does.
class threaded_tcp_port : private tcp_port {
public:
  explicit threaded_tcp_port(const part& me)
      : tcp_port(me), out_(me.work().message_bytes), in_(me.work().message_bytes) {}
  ~threaded_tcp_port() { finish(); }

  using tcp_port::name;

  void send(std::span<const std::byte> message, std::size_t /*receiver*/) {
    std::ranges::copy(message, out_.message().begin());
    out_.set_full();
  }

  std::size_t receive(std::span<std::byte> buffer) {
    while (!in_.is_full())
      wait_adaptively([&] { return in_.is_full(); }, [&] { in_.sleep(); });
    std::ranges::copy(in_.message(), buffer.begin());
    in_.set_empty();
    return buffer.size();
  }

  void finish() {
    if (!relay_.joinable())
      return;
    while (out_.is_full())
      std::this_thread::yield();
    is_ending_ = true;
    out_.set_full();
    relay_.join();
  }

private:
  void relay() {
    for (;;) {
      std::size_t got = 0;
      const auto has_work = [&] {
        return out_.is_full() || (got = read(in_.message(), MSG_DONTWAIT)) > 0;
      };
      wait_adaptively(has_work, [&] {
        while (!has_work())
          out_.sleep(fd());
      });
      if (got > 0) {
        tcp_port::receive(in_.message().subspan(got));
        in_.set_full();
      } else if (is_ending_) {
        return;
      } else {
        tcp_port::send(out_.message(), 0);
        out_.set_empty();
      }
    }
  }

  hatch out_;
  hatch in_;
  std::atomic<bool> is_ending_ = false;
  std::thread relay_{[this] { relay(); }};
};

} // namespace

void play_over_tcp(const part& me) {
  if (me.shared.via == carrier::tcp_polling)
    play<polling_tcp_port>(me);
  else if (me.shared.via == carrier::tcp_thread)
    play<threaded_tcp_port>(me);
  else if (me.shared.via == carrier::tcp)
    play<tcp_port>(me);
  else
    play<epoll_tcp_port>(me);
}

} // namespace rdsd::bench
