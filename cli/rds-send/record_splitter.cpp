#include "cli/rds-send/record_splitter.hpp"

#include "cli/common/io.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::size_t read_bytes = 256 << 10;
constexpr std::size_t buffer_bytes = length_prefix_bytes + RDSD_MAX_DATAGRAM + read_bytes;

} // namespace

record_splitter::record_splitter(framing format)
    : format_(format), buffer_(std::make_unique_for_overwrite<char[]>(buffer_bytes)) {}

std::span<char> record_splitter::room() {
  if (begin_ > 0) {
    std::memmove(buffer_.get(), &buffer_[begin_], end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  return {&buffer_[end_], read_bytes};
}

std::optional<std::string_view> record_splitter::next() {
  const std::string_view bytes = pending();
  if (format_ == framing::length_prefixed) {
    if (bytes.size() < length_prefix_bytes)
      return std::nullopt;
    const std::size_t length = load_length_prefix(&bytes.front());
    check_length(length);
    if (bytes.size() < length_prefix_bytes + length)
      return std::nullopt;
    return take(length_prefix_bytes, length, length_prefix_bytes + length);
  }
  searched_ = std::min(bytes.find(terminator_of(format_), searched_), bytes.size());
  check_length(searched_);
  if (searched_ == bytes.size())
    return std::nullopt;
  return take(0, searched_, searched_ + 1);
}

std::optional<std::string_view> record_splitter::remainder() const {
  if (pending().empty())
    return std::nullopt;
  if (format_ == framing::length_prefixed)
    throw_failure({EINVAL, fmt::format("the input ends in the middle of record {}", number_)});
  return pending();
}

std::string_view record_splitter::take(std::size_t skipped, std::size_t length,
                                       std::size_t consumed) {
  const std::string_view record = pending().substr(skipped, length);
  begin_ += consumed;
  searched_ = 0;
  ++number_;
  return record;
}

void record_splitter::check_length(std::size_t length) const {
  if (length > RDSD_MAX_DATAGRAM)
    throw_failure({EMSGSIZE, fmt::format("{} {} is longer than a datagram can be, {} bytes; use "
                                         "--file for data of any size",
                                         format_ == framing::lines ? "line" : "record", number_,
                                         RDSD_MAX_DATAGRAM)});
}

} // namespace rdsd::cli
