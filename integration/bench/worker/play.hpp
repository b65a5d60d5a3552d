#pragma once

#include "integration/bench/percentile.hpp"
#include "integration/bench/worker/messages.hpp"
#include "integration/bench/worker/part.hpp"

#include <sys/prctl.h>

#include <thread>

/// What workers do, in the same code for every library. It is compiled for each, so that nothing
/// lies between a loop and the library's call.
namespace rdsd::bench {

/// One worker's end of the system under test. Calls block, and throw on failure. A receiver sends
/// to whoever sent to it last. `receive` returns the whole size, even if the buffer is shorter.
///
/// For streams a port may also have `send_some(outbox&)` and `receive_some(inbox&)`, which move as
/// many messages as suits it. `finish()` is called after the last message, and `rest()` whenever
/// the worker waits for the others.
template <class Port>
concept message_port = requires(Port port, std::span<std::byte> bytes, std::size_t receiver) {
  { port.name() } -> std::same_as<std::string>;
  port.send(bytes, receiver);
  { port.receive(bytes) } -> std::same_as<std::size_t>;
};

/// Room for messages that starts on a cache line, so that no side is luckier than another.
class message_buffer {
public:
  explicit message_buffer(std::size_t size) : lines_((size / sizeof(line)) + 1), size_(size) {
    std::ranges::fill(bytes(), std::byte{0x5a});
  }

  std::span<std::byte> bytes() { return {reinterpret_cast<std::byte*>(lines_.data()), size_}; }

private:
  struct alignas(64) line {
    std::array<std::byte, 64> bytes;
  };

  std::vector<line> lines_;
  std::size_t size_;
};

template <message_port Port>
class player {
public:
  player(Port& port, const part& me)
      : port_(port), me_(me), shared_(me.shared), received_(me.own().messages), out_(me.index),
        in_(me.work(), me.index) {}

  void play() {
    me_.own().set_name(port_.name());
    me_.own().reached = stage::ready;
    if (me_.is_sender)
      send_all();
    else
      receive_all();
    if constexpr (requires { port_.finish(); })
      port_.finish();
    me_.own().reached = stage::finished;
    await(shared_.dismissed);
  }

private:
  /// Where a paced message holds the time at which it was due.
  static constexpr std::size_t due_offset = sizeof(tag);

  void send_all() {
    await(shared_.started);
    if (me_.work().kind == traffic::stream)
      send_stream();
    else if (me_.work().kind == traffic::round_trip)
      time_round_trips();
    else
      send_on_schedule();
    out_.close();
    for (std::size_t i = 0; i < me_.work().receivers; ++i) {
      const auto receiver = out_.count() % me_.work().receivers;
      out_.stamp(message_);
      port_.send(message_, receiver);
    }
    me_.own().messages = out_.count();
  }

  void receive_all() {
    if (me_.work().kind == traffic::stream)
      receive_stream();
    else if (me_.work().kind == traffic::round_trip)
      echo();
    else
      time_arrivals();
  }

  void send_stream() {
    if constexpr (requires { port_.send_some(out_); }) {
      while (goes_on())
        port_.send_some(out_);
    } else {
      // A wide load stalls behind narrow stores to the same bytes, so each message is stamped one
      // call before it is sent.
      message_buffer second{message_.size()};
      auto now = message_;
      auto next = second.bytes();
      const std::size_t receivers = me_.work().receivers;
      std::size_t receiver = 0;
      for (out_.stamp(now); goes_on(); std::swap(now, next)) {
        out_.stamp(next);
        port_.send(now, receiver);
        receiver = receiver + 1 == receivers ? 0 : receiver + 1;
      }
      port_.send(now, receiver);
    }
  }

  void receive_stream() {
    while (in_.expects_more()) {
      if constexpr (requires { port_.receive_some(in_); })
        port_.receive_some(in_);
      else
        receive_one();
      show_progress();
    }
  }

  void time_round_trips() {
    samples_.reserve(expected_samples);
    while (goes_on()) {
      out_.stamp(message_);
      const auto start = clock::now();
      port_.send(message_, 0);
      receive_one();
      record_since(start);
    }
    publish_samples();
  }

  void echo() {
    for (receive_one(); in_.expects_more(); receive_one()) {
      port_.send(message_, 0);
      show_progress();
    }
    show_progress();
  }

  /// A sender that is held up falls behind the schedule and catches up. Nothing is left out, and
  /// the delay counts against every message that it touches.
  void send_on_schedule() {
    ::prctl(PR_SET_TIMERSLACK, 1);
    const auto gap = clock::duration{std::chrono::seconds{1}} / me_.work().messages_per_second;
    for (auto due = clock::now(); due < shared_.end.load(); due += gap) {
      std::this_thread::sleep_until(due);
      std::memcpy(&message_[due_offset], &due, sizeof due);
      out_.stamp(message_);
      port_.send(message_, 0);
    }
  }

  void time_arrivals() {
    samples_.reserve(expected_samples);
    for (receive_one(); in_.expects_more(); receive_one()) {
      clock::rep due = 0;
      std::memcpy(&due, &message_[due_offset], sizeof due);
      record_since(clock::time_point{clock::duration{due}});
      show_progress();
    }
    show_progress();
    publish_samples();
  }

  bool goes_on() const { return shared_.end.load(std::memory_order_relaxed) == board::never; }
  void receive_one() { in_.check(message_.data(), port_.receive(message_)); }
  void show_progress() { received_.store(in_.count(), std::memory_order_relaxed); }

  void record_since(clock::time_point start) {
    const std::chrono::duration<double, std::micro> took = clock::now() - start;
    if (start >= shared_.begin.load(std::memory_order_relaxed))
      samples_.push_back(took.count());
  }

  void publish_samples() {
    shared_.timed = {percentile(samples_, 0.5), percentile(samples_, 0.99),
                     percentile(samples_, 0.999)};
  }

  void await(const std::atomic<bool>& word) {
    while (!word) {
      if constexpr (requires { port_.rest(); })
        port_.rest();
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
  }

  static constexpr std::size_t expected_samples = 1 << 22;

  Port& port_;
  const part& me_;
  board& shared_;
  std::atomic<std::uint64_t>& received_;
  message_buffer buffer_{me_.work().message_bytes};
  const std::span<std::byte> message_ = buffer_.bytes();
  outbox out_;
  inbox in_;
  std::vector<double> samples_;
};

template <message_port Port>
void play(const part& me) {
  Port port{me};
  player<Port>{port, me}.play();
}

} // namespace rdsd::bench
