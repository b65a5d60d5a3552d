#include "cli/rdsctl/bench/measure.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace rdsd::cli::bench {
namespace {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

/// Repeats a step for a while, and shows how that goes.
class stint {
public:
  /// Without a title it shows nothing.
  explicit stint(std::chrono::nanoseconds length, std::string title = {})
      : length_(length), title_(::isatty(STDERR_FILENO) != 0 ? std::move(title) : "") {}
  ~stint() {
    if (!title_.empty())
      show_passing_line("");
  }
  stint(const stint&) = delete;
  stint& operator=(const stint&) = delete;

  /// `step` runs at least once. `describe` gives the figures so far.
  void repeat(session& server, const auto& step, const auto& describe) {
    auto next_look = start_ + line::slice;
    for (auto now = start_; now < start_ + length_; now = clock::now()) {
      if (now >= next_look) {
        next_look = now + line::slice;
        server.check();
        if (!title_.empty())
          show((now - start_) / seconds{length_}, describe());
      }
      step();
    }
  }

  double elapsed_seconds() const { return seconds{clock::now() - start_}.count(); }

private:
  void show(double share, std::string_view figures) const {
    constexpr std::size_t width = 20;
    const std::string done(static_cast<std::size_t>(share * width), '#');
    show_passing_line(fmt::format("{:20} [{:.<{}}] {}", title_, done, width, figures));
  }

  std::chrono::nanoseconds length_;
  std::string title_;
  clock::time_point start_ = clock::now();
};

void time_stream(session& server, std::span<char> datagram, stint&& run, measurement& result) {
  // Reading the clock costs as much as sending a small datagram.
  constexpr std::size_t bytes_per_step = 16384;
  const std::size_t burst = std::max<std::size_t>(bytes_per_step / datagram.size(), 1);
  result.datagrams = 0;
  run.repeat(
      server,
      [&] {
        for (std::size_t i = 0; i < burst; ++i)
          server.send(datagram);
        result.datagrams += burst;
      },
      [&] {
        result.seconds = run.elapsed_seconds();
        return fmt::format("{:.0f}/s, {:.1f} MB/s", result.datagrams_per_second(),
                           result.bytes_per_second() / 1e6);
      });
  server.echo(datagram.first(header::size));
  result.seconds = run.elapsed_seconds();
}

histogram time_round_trips(session& server, std::span<char> datagram, stint&& run) {
  histogram trips;
  run.repeat(
      server,
      [&] {
        const auto start = clock::now();
        server.echo(datagram);
        trips.add(clock::now() - start);
      },
      [&] { return fmt::format("p50 {:.1f} us", 1e6 * seconds{trips.percentile(0.5)}.count()); });
  return trips;
}

} // namespace

measurement measure(session& server, std::size_t size, std::chrono::nanoseconds length) {
  const auto warm_up = std::min<std::chrono::nanoseconds>(length / 10, line::slice);
  measurement result{size};
  std::vector<char> datagram(size, 'Z');
  time_stream(server, datagram, stint{warm_up}, result);
  time_stream(server, datagram, stint{length, size_text(size) + " stream"}, result);
  time_round_trips(server, datagram, stint{warm_up});
  result.round_trips =
      time_round_trips(server, datagram, stint{length, size_text(size) + " round trip"});
  return result;
}

} // namespace rdsd::cli::bench
