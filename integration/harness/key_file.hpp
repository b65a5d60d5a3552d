#pragma once

#include "integration/harness/environment.hpp"

namespace rdsd::harness {

/// A private file for rdsd's --key-file.
class key_file {
public:
  /// Equal numbers give equal keys.
  explicit key_file(const std::vector<unsigned>& numbers = {1});

  std::string path() const { return folder_.path() / "rdsd.key"; }
  /// rdsd's arguments for this file, and then `more`.
  std::vector<std::string> flags(std::vector<std::string> more = {}) const;

private:
  scratch_folder folder_;
};

} // namespace rdsd::harness
