#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::string_view reload_help = R"(Usage: rdsctl reload

Has the daemon reread its configuration file and its key file, as SIGHUP does,
and says what has changed. If anything is wrong, or needs a restart, it says
that instead, and the daemon keeps all of its settings.

Example:
  rdsd --config /etc/rdsd.conf --check-config && rdsctl reload
)";

} // namespace

int reload_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {reload_help}};
  given.limit_operands(0);
  const auto done = value_of(control::reload());
  print(fmt::format("{}{}\n", escaped(done.summary),
                    done.links_closed == 0 ? ""
                                           : "; closed " + count_text(done.links_closed, "link")));
  return 0;
}

} // namespace rdsd::cli
