#pragma once

#include "api/base/unique_fd.hpp"
#include "cli/rds-send/sender.hpp"

#include <optional>
#include <span>
#include <string>

namespace rdsd::cli {

/// A file or stream to send.
class input {
public:
  /// "-" is standard input.
  explicit input(const std::string& path);

  /// What remains to be read, if it is a regular file.
  std::optional<std::uint64_t> size() const { return size_; }

  /// Waits for some bytes, while `out` goes on following its datagrams. Returns how many it read,
  /// 0 at the end, or nothing if `out` halts before there are any.
  std::optional<std::size_t> read_some(std::span<char> room, sender& out) const;

private:
  [[noreturn]] void fail(int code) const;

  std::string name_;
  unique_fd file_;
  std::optional<std::uint64_t> size_;
};

} // namespace rdsd::cli
