#include "cli/common/private_daemon.hpp"
#include "cli/common/program.hpp"
#include "cli/common/route.hpp"
#include "cli/common/service_names.hpp"
#include "cli/common/stop_signal.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rds-recv/file_sink.hpp"
#include "cli/rds-recv/receiver.hpp"
#include "cli/rds-recv/record_sink.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::string_view help = R"(Usage: rds-recv [OPTION]... ADDR:PORT

Receives reliable datagrams, and writes each payload and a newline to standard
output: byte for byte, but escaped on a terminal. ADDR may be a host name,
[IPV6], or 0.0.0.0 or [::] for all of the node's addresses. Port 0 picks one.

      --name NAME         let senders find it as NAME@HOST
      --metadata TEXT     up to 64 bytes that go with the name
      --take-over         take the name from another socket of yours
      --count N           exit after N datagrams
      --timeout SECONDS   fail after this long without a datagram
                          (default: 0, which waits for ever)
  -0, --null              end each datagram with NUL, not newline
      --length-prefixed   put its length first, in 4 big-endian bytes
      --file PATH         receive one file from rds-send --file, and exit;
                          - is standard output
      --partition NAME    receive in this partition (default: RDSD_PARTITION)
      --class NAME        the traffic class that lookups give
                          (default: RDSD_CLASS)
  -h, --help              show this help
      --version           show the version

Exit status: 0 once the datagrams or the file are written, 1 on failure, 2 for
wrong usage. If no daemon is running or set up, and RDSD_SOCKET is unset, it
starts one.

Examples:
  rds-recv 127.0.0.1:4000
  rds-recv --name orders 0.0.0.0:0
  rds-recv --file backup.tar '[::]:4000'
)";

std::unique_ptr<sink> open_sink(const command_line& given) {
  given.forbid_together({"count", "file"});
  const framing format = framing_of(given);
  if (const auto path = given.text("file"))
    return std::make_unique<file_sink>(*path);
  return std::make_unique<record_sink>(format, given.count("count"));
}

int run(const std::vector<std::string>& arguments) {
  const command_line given{
      arguments,
      {help,
       {"null,0", "length-prefixed", "take-over"},
       {"name", "metadata", "count", "timeout", "file", "partition", "class"}}};
  given.limit_operands(1);
  const auto patience = given.seconds("timeout").value_or(std::chrono::seconds{0});
  const auto addresses = resolve(given.first_operand("ADDR:PORT"), port_rule::required);
  const auto registration = registration_of(given);
  stop_signal::start_catching();
  // Before binding, so that nothing is acknowledged that has nowhere to go.
  const auto out = open_sink(given);

  rds::socket socket = open_socket_starting_daemon();
  socket.report_sender_ids(given.has("file"));
  choose_partition(socket, given);
  if (const auto name = given.text("class"))
    socket.set_traffic_class(*name);
  bind_to_any(socket, addresses);
  if (registration)
    socket.register_name(registration->first, registration->second);
  notice(fmt::format("listening on {}{}", socket.local_endpoint().to_string(),
                     registration ? " as " + registration->first : ""));

  std::string problem = "interrupted";
  try {
    receive_into(*out, socket, patience);
    if (out->is_complete() || out->shortfall().empty())
      return 0;
  } catch (const rds::error& error) {
    problem = error.what();
  }
  const std::string lacking = out->is_complete() ? "" : out->shortfall();
  notice(lacking.empty() ? problem : fmt::format("{}; {}", problem, lacking));
  return 1;
}

} // namespace
} // namespace rdsd::cli

int main(int argc, char** argv) {
  return rdsd::cli::run_tool(argc, argv, rdsd::cli::run);
}
