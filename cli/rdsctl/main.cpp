#include "api/base/partition_choice.hpp"
#include "cli/common/command_line.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <ranges>

namespace rdsd::cli {
namespace {

constexpr std::string_view help = R"(Usage: rdsctl COMMAND [ARG]...

Inspects and controls the running rdsd: the one at RDSD_SOCKET, or else the
user's, or else the system's.

  status [--json]   show sockets, connections, peers, links and counters
  top               watch rates, backlogs and links, with the worst first
  doctor [HOST]...  check the node and its host, and say what to do
  events [--follow] show what has happened to peers, links, keys and memory
  errors            show the first error of each kind
  congestion        show which ports and links were congested, and how long
  ping HOST         measure the round trip to a node
  resolve NAME@HOST
                    find where a named service is
  services          list the service names of this node
  bench [HOST]      measure rate, bandwidth and round trips
  link ACTION       list, drain, disable, enable or probe links
  get [NAME]...     show attributes of this node, or with --node of another
  set NAME=VALUE... change settings and rails, all or none; unset undoes it
  clear NAME...     have counters count from 0 again
  reset [PEER]      break links, which are made again with nothing lost
  reload            reread the configuration file and the key file
  run -- PROGRAM    run a program whose AF_RDS sockets rdsd is to serve
  keygen            print a new key for rdsd's --key-file
  shutdown          end the daemon, its keepers and all sockets

  -h, --help        show this help, or after COMMAND that command's
      --version     show the version

Exit status: 0 on success, 1 on failure, 2 for wrong usage.

Example:
  rdsctl ping 127.0.0.2
)";

int run(const std::vector<std::string>& arguments) {
  const std::map<std::string, tool*> commands{
      {"status", status_command},     {"top", top_command},
      {"doctor", doctor_command},     {"ping", ping_command},
      {"bench", bench_command},       {"link", link_command},
      {"reset", reset_command},       {"reload", reload_command},
      {"run", run_command},           {"keygen", keygen_command},
      {"shutdown", shutdown_command}, {"get", get_command},
      {"set", set_command},           {"unset", unset_command},
      {"clear", clear_command},       {"events", events_command},
      {"errors", errors_command},     {"congestion", congestion_command},
      {"resolve", resolve_command},   {"services", services_command}};
  const auto rest = arguments.begin() + (arguments.empty() ? 0 : 1);
  const command_line given{{arguments.begin(), rest}, {help}};
  const auto& name = given.first_operand(
      fmt::format("the command ({})", fmt::join(std::views::keys(commands), ", ")));
  const auto command = commands.find(name);
  if (command == commands.end())
    throw usage_error{fmt::format("there is no command '{}'", name)};
  // The others talk only to nodes, which no table of partitions may keep them from.
  if (const char* chosen = std::getenv(partition_variable);
      name != "run" && name != "bench" && (chosen == nullptr || *chosen == '\0'))
    setenv(partition_variable, std::string{any_partition_name}.c_str(), 1);
  return command->second({rest, arguments.end()});
}

} // namespace
} // namespace rdsd::cli

int main(int argc, char** argv) {
  return rdsd::cli::run_tool(argc, argv, rdsd::cli::run);
}
