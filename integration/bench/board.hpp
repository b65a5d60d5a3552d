#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>

/// The memory that the benchmark shares with the workers of one run: what they are to do, and how
/// far they have come. So a worker of a stream never reads a clock or makes a call of its own.
namespace rdsd::bench {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

enum class traffic : std::uint8_t {
  /// As fast as the senders are allowed to.
  stream,
  /// One message in flight, which the receiver sends back.
  round_trip,
  /// One way, on a fixed schedule.
  paced,
};

/// What carries the messages.
enum class carrier : std::uint8_t {
  rdsd,
  rdsd_batch,
  rdsd_zero_copy,
  rdsd_shim,
  rdsd_shim_buffered,
  embedded_driven,
  embedded_thread,
  zeromq,
  nng,
  tcp,
  tcp_polling,
  tcp_epoll,
  tcp_epoll_polling,
  tcp_thread,
};

struct workload {
  static constexpr std::size_t most_workers_each_way = 64;

  traffic kind = traffic::stream;
  /// At least 24.
  std::size_t message_bytes = 64;
  /// Within one node, or over a rival's transport for one host.
  bool local = false;
  /// At most one of the two exceeds 1.
  std::size_t senders = 1;
  std::size_t receivers = 1;
  /// For paced traffic.
  int messages_per_second = 0;
  /// Whether to count allocations, system calls and actor messages.
  bool counted = false;
  /// The measured part. A warm-up of a fifth as long comes before it.
  seconds duration{};
};

/// In microseconds.
struct latencies {
  double p50 = 0;
  double p99 = 0;
  double p999 = 0;
};

enum class stage : std::uint8_t { starting, ready, finished };

/// One worker's part of the board, which only it writes once it has started.
struct alignas(128) seat {
  /// Messages received so far; for a sender, those sent, once it has finished.
  std::atomic<std::uint64_t> messages = 0;
  std::atomic<stage> reached = stage::starting;
  /// An `ADDR:0` to bind, or the path of a Unix socket. Once ready, what senders are to name.
  std::array<char, 128> name{};

  void set_name(std::string_view text);
};

struct board {
  static constexpr auto never = clock::time_point::max();

  workload work;
  carrier via = carrier::rdsd;
  std::atomic<bool> started = false;
  /// The measured part. Senders stop at its end.
  std::atomic<clock::time_point> begin = never;
  std::atomic<clock::time_point> end = never;
  /// Set once all have finished, so that nobody closes with messages on their way.
  std::atomic<bool> dismissed = false;

  /// Written by the worker that times messages, before it finishes.
  alignas(128) latencies timed;
  std::array<seat, workload::most_workers_each_way> senders;
  std::array<seat, workload::most_workers_each_way> receivers;
};

/// Maps the file, which it makes first if there is none.
std::shared_ptr<board> open_board(const std::filesystem::path& path);

} // namespace rdsd::bench
