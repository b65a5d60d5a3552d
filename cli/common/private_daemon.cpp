#include "cli/common/private_daemon.hpp"

#include "api/control/private_daemon.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"

#include <filesystem>

namespace rdsd::cli {

rds::socket open_socket_starting_daemon() {
  std::optional<rds::socket> opened;
  value_of(control::open_starting_daemon(
      [] { return std::filesystem::read_symlink("/proc/self/exe").replace_filename("rdsd"); },
      [&]() -> result<int> {
        try {
          return opened.emplace().fd();
        } catch (const rds::error& problem) {
          return failure{problem.code().value(), problem.what()};
        }
      },
      notice));
  return std::move(*opened);
}

} // namespace rdsd::cli
