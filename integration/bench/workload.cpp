#include "integration/bench/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace rdsd::bench {
namespace {

using clock = std::chrono::steady_clock;

enum class phase : std::uint8_t { warm_up, measured, last };

/// Both ends of a message hold its number, counting from 0. The phase follows the first.
class numbered_messages {
public:
  numbered_messages(message_port& port, std::size_t size)
      : port_(port), buffer_(size, std::byte{0x5a}) {}

  void send(phase now) {
    std::memcpy(buffer_.data(), &sent_, sizeof sent_);
    std::memcpy(trailer(), &sent_, sizeof sent_);
    buffer_[sizeof sent_] = static_cast<std::byte>(now);
    port_.send(buffer_);
    ++sent_;
  }

  phase receive() {
    const auto size = port_.receive(buffer_);
    if (size != buffer_.size() || std::memcmp(buffer_.data(), &received_, sizeof received_) != 0 ||
        std::memcmp(trailer(), &received_, sizeof received_) != 0)
      throw std::runtime_error{
          fmt::format("message {} was lost, repeated, reordered or damaged", received_)};
    ++received_;
    return static_cast<phase>(buffer_[sizeof received_]);
  }

private:
  std::byte* trailer() { return buffer_.data() + buffer_.size() - sizeof sent_; }

  message_port& port_;
  std::vector<std::byte> buffer_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

/// Calls `step` for the length of the warm-up and then of the measurement, at least once in each.
void repeat(const workload& work, auto step) {
  for (const auto now : {phase::warm_up, phase::measured}) {
    const auto end = clock::now() + (now == phase::warm_up ? work.duration / 5 : work.duration);
    do
      step(now);
    while (clock::now() < end);
  }
}

figures send_stream(const workload& work, numbered_messages& messages) {
  // Reading the clock costs about as much as sending a small message.
  constexpr int sends_per_clock_reading = 128;
  repeat(work, [&](phase now) {
    for (int i = 0; i < sends_per_clock_reading; ++i)
      messages.send(now);
  });
  messages.send(phase::last);
  return {};
}

figures receive_stream(numbered_messages& messages) {
  while (messages.receive() == phase::warm_up) {
  }
  const auto start = clock::now();
  std::uint64_t count = 1;
  while (messages.receive() != phase::last)
    ++count;
  return {static_cast<double>(count) / seconds{clock::now() - start}.count()};
}

figures time_round_trips(const workload& work, numbered_messages& messages) {
  std::vector<double> microseconds;
  repeat(work, [&](phase now) {
    const auto start = clock::now();
    messages.send(now);
    messages.receive();
    const std::chrono::duration<double, std::micro> took = clock::now() - start;
    if (now == phase::measured)
      microseconds.push_back(took.count());
  });
  messages.send(phase::last);
  return {percentile(microseconds, 0.50), percentile(microseconds, 0.99)};
}

figures echo(numbered_messages& messages) {
  for (auto now = messages.receive(); now != phase::last; now = messages.receive())
    messages.send(now);
  return {};
}

} // namespace

figures act_as_server(const workload& work, message_port& port) {
  numbered_messages messages{port, work.message_bytes};
  return work.kind == traffic::one_way ? receive_stream(messages) : echo(messages);
}

figures act_as_client(const workload& work, message_port& port) {
  numbered_messages messages{port, work.message_bytes};
  return work.kind == traffic::one_way ? send_stream(work, messages)
                                       : time_round_trips(work, messages);
}

double percentile(std::vector<double> values, double fraction) {
  const auto rank = std::ceil(fraction * static_cast<double>(values.size()));
  const auto chosen = values.begin() + std::max<std::ptrdiff_t>(std::lround(rank) - 1, 0);
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

} // namespace rdsd::bench
