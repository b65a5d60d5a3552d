#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/common/service_names.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/watchdog.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/sections.hpp"
#include "cli/rdsctl/table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::cli {
namespace {

constexpr std::string_view resolve_help = R"(Usage: rdsctl resolve [OPTION]... NAME@HOST
   or: rdsctl resolve [OPTION]... HOST NAME

Asks the node at HOST where the service NAME is, and shows its address and port,
partition, class and metadata.

      --json              print one JSON document, whatever the answer
      --sidr              ask through the RDMA connection manager, with no link
      --no-follow         stop at the first redirect
      --wait              keep asking while NAME is unknown or not ready
      --timeout SECONDS   the longest wait (default: 5; 0 waits for ever)
      --from ADDR         ask from here (default: the node's best address)
      --partition NAME    ask in this partition (default: RDSD_PARTITION, else
                          the first that you are granted)

Exit status: 0 if it was found, 1 if not, 2 for wrong usage.

Example:
  rdsctl resolve --json orders@10.1.0.6 | jq -r .endpoint
)";

constexpr std::string_view services_help = R"(Usage: rdsctl services [--json]

Lists the service names of this node. Root and the daemon's own user see all,
and others their own.

      --json   print one JSON document, with more fields, instead of a table

Example:
  rdsctl services --json | jq -r '.services[].name'
)";

void print_names_json(const json& document) {
  constexpr bool ascii_only = true;
  print(document.dump(2, ' ', ascii_only, json::error_handler_t::replace) + '\n');
}

bool names_a_socket(const rds::service& found) {
  return found || found.status == rds::service_status::not_ready;
}

json lookup_document(const name_at_host& wanted, const rds::service& found) {
  std::string status{describe(found.status)};
  std::ranges::replace(status, ' ', '_');
  json document{{"name", wanted.name},
                {"host", wanted.host},
                {"status", status},
                {"error", found.problem ? json(found.problem->what()) : json{}},
                {"redirects", found.redirects}};
  if (found.status == rds::service_status::redirected)
    document["redirect"] = {{"name", found.name}, {"host", found.address.address()}};
  if (!names_a_socket(found))
    return document;
  std::string hex;
  for (const char each : found.metadata)
    hex += fmt::format("{:02x}", static_cast<unsigned char>(each));
  document.update({{"final_name", found.name},
                   {"endpoint", found.address.to_string()},
                   {"address", found.address.address()},
                   {"port", found.address.port()},
                   {"partition", found.partition},
                   {"limited", found.limited},
                   {"class", found.traffic_class},
                   {"class_name", found.class_name},
                   {"metadata", found.metadata},
                   {"metadata_hex", hex},
                   {"socket_id", fmt::format("{:016x}", found.socket_id)}});
  return document;
}

std::string partition_text(std::uint32_t partition, bool is_limited) {
  return fmt::format("{}{}", partition, is_limited ? " (limited)" : "");
}

std::string class_text(std::uint32_t number, const std::string& name) {
  return name.empty() ? std::to_string(number) : fmt::format("{} ({})", number, name);
}

std::string lookup_text(const name_at_host& wanted, const rds::service& found) {
  std::vector<table_row> rows{{"partition", partition_text(found.partition, found.limited)},
                              {"class", class_text(found.traffic_class, found.class_name)},
                              {"metadata", found.metadata}};
  if (found.redirects != 0)
    rows.push_back({"redirected",
                    fmt::format("to {}, in {}", found.name, count_text(found.redirects, "hop"))});
  return fmt::format("{}@{} is at {}\n", wanted.name, escaped(wanted.host),
                     found.address.to_string()) +
         format_table(std::move(rows));
}

name_at_host wanted_name(const command_line& given) {
  const auto& first = given.first_operand("NAME@HOST");
  const auto joined = split_name_at_host(first);
  given.limit_operands(joined ? 1 : 2);
  if (!joined && given.operands().size() == 1)
    throw usage_error{fmt::format("'{}' is not NAME@HOST", first)};
  return joined ? *joined : checked_name_at_host(given.operands().back(), first);
}

/// A lookup that could not be made has the status "failed".
rds::service find_or_fail(const command_line& given, const name_at_host& wanted) try {
  const auto patience = given.seconds("timeout").value_or(std::chrono::seconds{5});
  const auto from = given.text("from");
  const auto sources = from ? resolve(*from, port_rule::optional) : std::vector<rds::endpoint>{};
  std::optional<watchdog> guard{patience};
  rds::socket socket;
  choose_partition(socket, given);
  if (from)
    bind_to_any(socket, sources);
  guard.reset();
  return look_up(socket, wanted,
                 {.sidr = given.has("sidr"),
                  .follow_redirects = !given.has("no-follow"),
                  .wait = given.has("wait")},
                 patience);
} catch (const rds::error& problem) {
  return {.problem = problem};
}

table_row service_row(const json& service) {
  auto state = cell(service, "state");
  if (const auto& redirect = service.at("redirect"); !redirect.is_null())
    state = "to " + cell(redirect, "name") +
            (redirect.at("host").is_null() ? "" : "@" + cell(redirect, "host"));
  return {cell(service, "name"),
          state,
          cell(service, "address"),
          cell(service, "port"),
          partition_text(service.at("partition"), service.at("limited")),
          class_text(service.at("class"), service.at("class_name")),
          cell(service, "pid"),
          cell(service, "metadata")};
}

} // namespace

int resolve_command(const std::vector<std::string>& arguments) {
  const command_line given{
      arguments,
      {resolve_help, {"json", "sidr", "no-follow", "wait"}, {"timeout", "from", "partition"}}};
  const auto wanted = wanted_name(given);
  const auto found = find_or_fail(given, wanted);
  if (given.has("json"))
    print_names_json(lookup_document(wanted, found));
  else if (names_a_socket(found))
    print(lookup_text(wanted, found));
  if (found.problem)
    notice(found.problem->what());
  return found ? 0 : 1;
}

int services_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {services_help, {"json"}}};
  given.limit_operands(0);
  const auto services = fetch_status().value("services", json::array());
  if (given.has("json")) {
    print_names_json({{"services", services}});
    return 0;
  }
  std::vector<table_row> rows{
      {"NAME", "STATE", "ADDRESS", "PORT", "PARTITION", "CLASS", "PID", "METADATA"}};
  for (const auto& each : services)
    rows.push_back(service_row(each));
  print(services.empty() ? "no service names\n" : format_table(std::move(rows)));
  return 0;
}

} // namespace rdsd::cli
