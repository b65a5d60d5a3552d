#pragma once

#include "cli/common/formats.hpp"

#include <memory>
#include <span>

namespace rdsd::cli {

/// Cuts a stream of bytes into datagrams. It throws at one that is too long or cut short.
class record_splitter {
public:
  explicit record_splitter(framing format);

  /// Where to put more of the stream, once `next` has come up empty. It ends earlier records' life.
  std::span<char> room();
  void add(std::size_t bytes) { end_ += bytes; }

  std::optional<std::string_view> next();
  /// At the end of the stream: a last record that lacks its terminator.
  std::optional<std::string_view> remainder() const;

private:
  std::string_view pending() const { return {&buffer_[begin_], end_ - begin_}; }
  std::string_view take(std::size_t skipped, std::size_t length, std::size_t consumed);
  void check_length(std::size_t length) const;

  framing format_;
  /// Large enough for the longest record, but touched only as far as needed.
  std::unique_ptr<char[]> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// This many pending bytes are known to hold no terminator.
  std::size_t searched_ = 0;
  std::uint64_t number_ = 1;
};

} // namespace rdsd::cli
