#pragma once

#include "integration/harness/environment.hpp"

#include <random>

namespace rdsd::harness {

/// A new key in a private file, removed in the end.
class scratch_key {
public:
  scratch_key() {
    constexpr std::string_view digits = "0123456789abcdef";
    std::random_device source;
    std::string text(64, '0');
    for (char& each : text)
      each = digits[source() % digits.size()];
    write_file(path(), text + '\n');
    using std::filesystem::perms;
    std::filesystem::permissions(path(), perms::owner_read | perms::owner_write);
  }

  std::filesystem::path path() const { return folder_.path() / "key"; }

  /// `flags`, and those that give a daemon this key.
  std::vector<std::string> added_to(std::vector<std::string> flags) const {
    flags.insert(flags.end(), {"--key-file", path()});
    return flags;
  }

private:
  scratch_folder folder_;
};

} // namespace rdsd::harness
