// The first errors and the congestion log, both of which are parts of the status.
#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/sections.hpp"
#include "cli/rdsctl/table.hpp"

#include <algorithm>

namespace rdsd::cli {
namespace {

constexpr std::string_view errors_help = R"(Usage: rdsctl errors [--json]

Shows the first error of each kind since the daemon started, or since
`rdsctl clear first_errors`, oldest first. Later ones only add to its total.

Example:
  rdsctl errors
)";

constexpr std::string_view congestion_help = R"(Usage: rdsctl congestion [--json]

Shows which ports were congested and which RDMA links waited for credits: when,
how often, and for how long. `rdsctl clear congestion_log` empties the log.

Example:
  rdsctl congestion
)";

/// Prints the section, as JSON or as the table that `rows_of` makes below its headings.
template <class Rows>
int show_records(const std::vector<std::string>& arguments, std::string_view help,
                 const char* section, std::string_view if_empty, Rows rows_of) {
  const command_line given{arguments, {help, {"json"}}};
  given.limit_operands(0);
  const auto status = fetch_status();
  if (!status.contains(section))
    throw_failure({EOPNOTSUPP, "the daemon is of a release that does not keep that"});
  const auto& records = status.at(section);
  constexpr bool ascii_only = true;
  if (given.has("json"))
    print(records.dump(2, ' ', ascii_only) + '\n');
  else
    print(records.empty() ? std::string{if_empty} : format_table(rows_of(records)));
  return 0;
}

table_row cells_of(const json& record, std::initializer_list<const char*> keys) {
  table_row row;
  for (const char* key : keys)
    row.push_back(cell(record, key));
  return row;
}

} // namespace

int errors_command(const std::vector<std::string>& arguments) {
  return show_records(arguments, errors_help, "first_errors", "no errors\n", [](const json& all) {
    std::vector<table_row> rows{{"FIRST", "KIND", "TOTAL", "LOCAL", "REMOTE", "CAUSE"}};
    for (const auto& each : all)
      rows.push_back(cells_of(each, {"first_time", "kind", "total", "local", "remote", "text"}));
    std::sort(rows.begin() + 1, rows.end());
    return rows;
  });
}

int congestion_command(const std::vector<std::string>& arguments) {
  return show_records(
      arguments, congestion_help, "congestion_log", "no congestion\n", [](const json& all) {
        std::vector<table_row> rows{
            {"BEGAN", "OF", "LOCAL", "REMOTE", "PID", "SPELLS", "TOTAL", "LONGEST", "STATE"}};
        for (const auto& each : all) {
          auto& row = rows.emplace_back(
              cells_of(each, {"began", "of", "local", "remote", "pid", "spells"}));
          for (const char* key : {"total_us", "longest_us"})
            row.push_back(span_text(std::chrono::microseconds{each.at(key).get<std::int64_t>()}));
          row.emplace_back(each.at("ended").is_null() ? "ongoing" : "over");
        }
        return rows;
      });
}

} // namespace rdsd::cli
