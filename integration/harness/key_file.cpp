#include "integration/harness/key_file.hpp"

namespace rdsd::harness {

key_file::key_file(const std::vector<unsigned>& numbers) {
  std::string text;
  for (const auto each : numbers) {
    const auto digits = std::to_string(each);
    text += std::string(64 - digits.size(), 'a') + digits + '\n';
  }
  write_file(path(), text);
  std::filesystem::permissions(path(), std::filesystem::perms::owner_read |
                                           std::filesystem::perms::owner_write);
}

std::vector<std::string> key_file::flags(std::vector<std::string> more) const {
  more.insert(more.begin(), {"--key-file", path()});
  return more;
}

} // namespace rdsd::harness
