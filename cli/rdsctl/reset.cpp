#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::string_view reset_help = R"(Usage: rdsctl reset [PEER]

Breaks the links to PEER, or to every peer, and says how many there were. They
are made again when needed, and no datagram is lost, repeated or reordered.

Example:
  rdsctl reset 127.0.0.2
)";

} // namespace

int reset_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {reset_help}};
  given.limit_operands(1);
  std::uint64_t links = 0;
  if (given.operands().empty())
    links = value_of(control::reset_links(std::nullopt));
  else
    for (const auto& peer : resolve(given.operands().front(), port_rule::forbidden))
      links += value_of(control::reset_links(endpoint::from(peer.data(), peer.size())->address));
  print(fmt::format("reset {}\n", count_text(links, "link")));
  return 0;
}

} // namespace rdsd::cli
