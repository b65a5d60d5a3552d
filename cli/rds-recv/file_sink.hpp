#pragma once

#include "cli/common/progress.hpp"
#include "cli/rds-recv/output_file.hpp"
#include "cli/rds-recv/sink.hpp"

#include <memory>

namespace rdsd::cli {

/// Puts one file together from its chunks. The first socket to begin a file is the sender, so the
/// receiving socket must report sender ids.
class file_sink final : public sink {
public:
  explicit file_sink(const std::string& path);

  std::span<char> room() override { return {buffer_.get(), RDSD_MAX_DATAGRAM}; }
  void accept(const rds::received& datagram) override;
  void flush() override {}
  bool is_complete() const override { return complete_; }
  std::string shortfall() const override;
  int fd() const override { return file_.fd(); }

private:
  void ignore(const rds::received& datagram, std::string_view why);

  output_file file_;
  std::unique_ptr<char[]> buffer_;
  /// Both are set by the first chunk.
  std::optional<std::uint64_t> sender_id_;
  std::optional<progress> meter_;
  std::uint64_t written_bytes_ = 0;
  bool complete_ = false;
  /// Those that a notice has named.
  std::vector<std::uint64_t> ignored_senders_;
};

} // namespace rdsd::cli
