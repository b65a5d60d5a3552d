#pragma once

#include "cli/common/formats.hpp"
#include "cli/rds-recv/sink.hpp"

#include <unistd.h>

#include <memory>

namespace rdsd::cli {

/// Frames datagrams on standard output. A terminal gets one escaped line for each instead.
class record_sink final : public sink {
public:
  record_sink(framing format, std::optional<std::uint64_t> wanted);

  std::span<char> room() override;
  void accept(const rds::received& datagram) override;
  void flush() override;
  bool is_complete() const override { return accepted_ == wanted_; }
  std::string shortfall() const override;
  int fd() const override { return STDOUT_FILENO; }

private:
  framing format_;
  bool on_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  std::optional<std::uint64_t> wanted_;
  std::uint64_t accepted_ = 0;
  /// Datagrams are received straight into their place in the output.
  std::unique_ptr<char[]> buffer_;
  std::size_t held_bytes_ = 0;
};

} // namespace rdsd::cli
