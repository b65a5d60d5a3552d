#pragma once

#include "api/base/unique_fd.hpp"

#include <filesystem>
#include <string>

namespace rdsd::cli {

/// A file that appears whole or not at all: until `commit`, one of the same name stays as it is.
/// A device, a pipe and standard output are written as the bytes come.
class output_file {
public:
  /// "-" is standard output.
  explicit output_file(const std::string& path);
  ~output_file();
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;

  int fd() const { return file_.get(); }
  void write(std::string_view bytes) const;
  void commit();

private:
  void open_draft(const std::filesystem::path& target, mode_t mode);
  [[noreturn]] void fail(int code) const;

  std::string name_;
  unique_fd file_;
  /// Both are empty if it is written in place.
  std::filesystem::path target_;
  std::filesystem::path draft_;
};

} // namespace rdsd::cli
