#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace rdsd::cli {
namespace {

constexpr std::string_view keygen_help = R"(Usage: rdsctl keygen

Prints a new random key for rdsd's --key-file. Give the same key to every node
of a cluster, in a file that only the daemon's user can read.

Example:
  (umask 077; rdsctl keygen > rdsd.key)
)";

bool others_can_read_output() {
  struct stat file{};
  return fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink != 0 &&
         (file.st_mode & (S_IRGRP | S_IROTH)) != 0;
}

} // namespace

int keygen_command(const std::vector<std::string>& arguments) {
  command_line{arguments, {keygen_help}}.limit_operands(0);
  std::array<unsigned char, 32> key{};
  if (getentropy(key.data(), key.size()) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot get random bytes"};
  std::string line;
  for (const auto each : key)
    line += fmt::format("{:02x}", each);
  print(line + "\n");
  if (others_can_read_output())
    notice("other users can read that file, so rdsd will refuse it; run chmod 600 on it");
  return 0;
}

} // namespace rdsd::cli
