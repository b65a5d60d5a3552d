#include "cli/common/formats.hpp"
#include "cli/common/private_daemon.hpp"
#include "cli/common/program.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/route.hpp"
#include "cli/common/service_names.hpp"
#include "cli/common/stop_signal.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/watchdog.hpp"
#include "cli/rds-send/input.hpp"
#include "cli/rds-send/record_splitter.hpp"

#include <fmt/format.h>

namespace rdsd::cli {
namespace {

constexpr std::string_view help = R"(Usage: rds-send [OPTION]... HOST:PORT|NAME@HOST [MESSAGE]...

Sends each MESSAGE as a reliable datagram, or without one each line of standard
input. Write an IPv6 address as [ADDR]:PORT, and -- before a MESSAGE that starts
with a dash. NAME is a service name, such as rds-recv --name registers.

      --from ADDR[:PORT]  send from here (default: the node's best address)
      --timeout SECONDS   give up after waiting this long with nothing
                          acknowledged (default: 30; 0 waits for ever)
  -0, --null              datagrams in the input end with NUL, not newline
      --length-prefixed   each follows its length, in 4 big-endian bytes
      --file PATH         send a file of any size to rds-recv --file;
                          - is standard input
      --partition NAME    send in this partition (default: RDSD_PARTITION)
      --class NAME        send in this traffic class (default: RDSD_CLASS)
      --sidr              look NAME up through the RDMA connection manager
  -h, --help              show this help
      --version           show the version

Exit status: 0 if everything was acknowledged, 1 if not, 2 for wrong usage.
If no daemon is running or set up, and RDSD_SOCKET is unset, it starts one.

Examples:
  rds-send 127.0.0.1:4000 hello world
  journalctl -f | rds-send loghost:4000
  rds-send orders@db1 hello
  rds-send --file backup.tar '[2001:db8::2]:4000'
)";

constexpr std::chrono::seconds default_timeout{30};
constexpr std::size_t chunk_bytes = 128 << 10;

/// False if `out` halted before the end of the input.
bool send_records(const input& source, framing format, sender& out) {
  record_splitter records{format};
  while (const auto count = source.read_some(records.room(), out)) {
    if (*count == 0) {
      if (const auto last = records.remainder())
        out.send(*last);
      return true;
    }
    records.add(*count);
    while (const auto record = records.next())
      if (!out.send(*record))
        return false;
  }
  return false;
}

/// False if `out` halted before the end of the file.
bool send_file(const input& source, sender& out, progress& meter) {
  std::vector<char> chunk(chunk_bytes);
  chunk_header header{.file_bytes = source.size()};
  while (const auto count = source.read_some(chunk, out)) {
    if (*count == 0)
      header.what = chunk_header::kind::end;
    const bool sent = out.send(rds::gather(header.encode(), std::span{chunk}.first(*count)));
    if (!sent || *count == 0)
      return *count == 0;
    header.offset += *count;
    meter.update(header.offset);
  }
  return false;
}

/// Runs `feed`, which tells whether it reached the end of the input, and then waits for the
/// outcomes, even after bad input. Says in one line all that went wrong; true if nothing did.
bool send_and_report(sender& out, const std::function<bool()>& feed) {
  std::optional<std::string> input_problem;
  try {
    if (!feed())
      input_problem = "any further input was not sent";
  } catch (const rds::error& problem) {
    input_problem = fmt::format("{}; the input was sent only up to there", problem.what());
  }
  out.settle();
  auto complaints = out.complaints();
  if (input_problem)
    complaints.push_back(*input_problem);
  if (!complaints.empty())
    notice(fmt::to_string(fmt::join(complaints, "; ")));
  return complaints.empty();
}

bool transfer_file(const input& source, sender& out) {
  progress meter{source.size()};
  const bool delivered = send_and_report(out, [&] { return send_file(source, out, meter); });
  if (delivered)
    meter.finish("sent");
  else
    out.send_farewell(chunk_header{chunk_header::kind::abandoned}.encode());
  return delivered;
}

/// Where datagrams go: to a service, or else to one of `addresses`.
struct target {
  std::optional<name_at_host> service;
  std::vector<rds::endpoint> addresses;
};

target target_of(const command_line& given) {
  const auto& operand = given.first_operand("HOST:PORT");
  if (auto service = split_name_at_host(operand))
    return {std::move(service)};
  if (given.has("sidr"))
    throw usage_error{"--sidr needs NAME@HOST"};
  auto addresses = resolve(operand, port_rule::required);
  if (addresses.front().port() == 0)
    throw usage_error{"port 0 only answers pings: use rdsctl ping"};
  return {std::nullopt, std::move(addresses)};
}

rds::endpoint find_service(const rds::socket& socket, const name_at_host& service, bool over_sidr,
                           std::chrono::milliseconds patience) {
  const auto found = look_up(socket, service, {.sidr = over_sidr}, patience);
  if (found.status != rds::service_status::not_ready)
    return found.value();
  return look_up(socket, service, {.sidr = over_sidr, .wait = true}, patience).value();
}

sender open_sender(const command_line& given, const std::vector<rds::endpoint>& sources, target to,
                   std::chrono::milliseconds patience) {
  std::optional<watchdog> guard{patience};
  rds::socket socket = open_socket_starting_daemon();
  choose_partition(socket, given);
  if (const auto name = given.text("class"))
    socket.set_traffic_class(*name);
  const bool binds_first = to.service && !sources.empty();
  if (binds_first)
    bind_to_any(socket, sources);
  if (to.service) {
    guard.reset();
    to.addresses = {find_service(socket, *to.service, given.has("sidr"), patience)};
    guard.emplace(patience);
  }
  if (binds_first)
    socket.connect(to.addresses.front());
  else
    bind_and_connect(socket, sources, to.addresses);
  return {std::move(socket), patience};
}

int run(const std::vector<std::string>& arguments) {
  const command_line given{arguments,
                           {help,
                            {"null,0", "length-prefixed", "sidr"},
                            {"from", "timeout", "file", "partition", "class"}}};
  const framing format = framing_of(given);
  const auto patience = given.seconds("timeout").value_or(default_timeout);
  auto to = target_of(given);
  const auto from = given.text("from");
  const auto sources = from ? resolve(*from, port_rule::optional) : std::vector<rds::endpoint>{};
  const auto messages = std::span{given.operands()}.subspan(1);
  if (!messages.empty() && (given.has("file") || format != framing::lines))
    throw usage_error{"MESSAGE excludes --file, --null and --length-prefixed"};
  std::optional<input> source;
  if (messages.empty())
    source.emplace(given.text("file").value_or("-"));

  sender out = open_sender(given, sources, std::move(to), patience);
  stop_signal::start_catching();
  if (given.has("file"))
    return transfer_file(*source, out) ? 0 : 1;
  const auto feed = [&] {
    for (const auto& message : messages)
      out.send(message);
    return !source || send_records(*source, format, out);
  };
  return send_and_report(out, feed) ? 0 : 1;
}

} // namespace
} // namespace rdsd::cli

int main(int argc, char** argv) {
  return rdsd::cli::run_tool(argc, argv, rdsd::cli::run);
}
