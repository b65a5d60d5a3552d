#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rdsd::cli {

/// How far a file has come. It shows nothing unless standard error is a terminal.
class progress {
public:
  explicit progress(std::optional<std::uint64_t> total_bytes) : total_bytes_(total_bytes) {}

  void update(std::uint64_t done_bytes);
  /// Leaves a summary that starts with `verb`.
  void finish(std::string_view verb) const;

private:
  using clock = std::chrono::steady_clock;

  double seconds() const;
  std::uint64_t bytes_per_second() const;

  bool visible_ = ::isatty(STDERR_FILENO) != 0;
  std::optional<std::uint64_t> total_bytes_;
  std::uint64_t done_bytes_ = 0;
  clock::time_point start_ = clock::now();
  clock::time_point next_update_ = start_;
};

} // namespace rdsd::cli
