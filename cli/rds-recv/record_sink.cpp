#include "cli/rds-recv/record_sink.hpp"

#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::size_t write_bytes = 64 << 10;
constexpr std::size_t buffer_bytes = write_bytes + length_prefix_bytes + RDSD_MAX_DATAGRAM;

} // namespace

record_sink::record_sink(framing format, std::optional<std::uint64_t> wanted)
    : format_(format), wanted_(wanted),
      buffer_(std::make_unique_for_overwrite<char[]>(buffer_bytes)) {}

std::span<char> record_sink::room() {
  const std::size_t prefix = format_ == framing::length_prefixed ? length_prefix_bytes : 0;
  return {&buffer_[held_bytes_ + prefix], RDSD_MAX_DATAGRAM};
}

void record_sink::accept(const rds::received& datagram) {
  ++accepted_;
  if (on_terminal_) {
    print(escaped({room().data(), datagram.size}) + '\n');
  } else if (format_ == framing::length_prefixed) {
    store_length_prefix(&buffer_[held_bytes_], static_cast<std::uint32_t>(datagram.size));
    held_bytes_ += length_prefix_bytes + datagram.size;
  } else {
    buffer_[held_bytes_ + datagram.size] = terminator_of(format_);
    held_bytes_ += datagram.size + 1;
  }
  if (held_bytes_ >= write_bytes)
    flush();
}

void record_sink::flush() {
  print({buffer_.get(), std::exchange(held_bytes_, 0)});
}

std::string record_sink::shortfall() const {
  return wanted_ ? fmt::format("received {} of {}", accepted_, count_text(*wanted_, "datagram"))
                 : "";
}

} // namespace rdsd::cli
