#include "actors/management/messages.hpp"
#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/attribute_text.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/remote_node.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

using management::edit;
using management::method;

constexpr std::string_view get_help = R"(Usage: rdsctl get [OPTION]... [NAME]...

Shows the node's attributes, or without a NAME all that you may read. A NAME is
a setting's, or a path that begins with node, rails, peers, links, limits,
partitions, classes, counters, discards, first_errors, congestion_log, events,
configuration or settings. A part that ends in * matches all that begin so.
{}
Examples:
  rdsctl get description rails probe-timeout
  rdsctl get --node 192.0.2.2 --key-file admin.key 'peers/*/bytes_sent'
)";

constexpr std::string_view set_help = R"(Usage: rdsctl set [OPTION]... NAME=VALUE...
       rdsctl unset [OPTION]... NAME...

Changes all of these attributes or none, and shows what they are afterwards.
A NAME is that of a setting that reloads, rails/ADDR/mode or links/ID/mode. A
mode is enabled, drained or disabled. A list has commas between its values, and
NAME+=VALUE and NAME-=VALUE change one. An empty VALUE gives the default.

A setting overrides the file and the flags until `rdsctl unset`, or until rdsd
restarts. It outlasts a reload.
{}
Examples:
  rdsctl set description='rack 4' probe-timeout=100
  rdsctl set --node 192.0.2.2 --key-file admin.key rails/192.0.2.2/mode=drained
)";

constexpr std::string_view clear_help = R"(Usage: rdsctl clear [OPTION]... NAME...

Makes the counters that are named, or that are within what is named, count from
0 again, and shows what they had reached. Names are those of `rdsctl get`, and
'*' is all. The Prometheus metrics go on as before.
{}
Examples:
  rdsctl clear discards first_errors
  rdsctl clear peers/192.0.2.2 'counters/rdma_*'
)";

constexpr std::string_view manage_options = R"(
      --json              print one JSON object, by name, or else with an error
      --node HOST         ask that node, through this host's daemon
      --key-file FILE     with --node: the management key
                          (default: RDSD_MANAGEMENT_KEY_FILE, else none)
      --from ADDR         with --node: ask from here
      --timeout SECONDS   with --node: the longest wait for an answer
                          (default: 5; 0 waits for ever)
)";

command_line manage_arguments(const std::vector<std::string>& arguments, std::string_view help) {
  const auto text = fmt::format(fmt::runtime(help), manage_options);
  command_line given{arguments, {text, {"json"}, {"node", "key-file", "from", "timeout"}}};
  for (const char* option : {"key-file", "from", "timeout"})
    if (given.has(option) && !given.has("node"))
      throw usage_error{fmt::format("--{} needs --node", option)};
  return given;
}

management::request naming(method what, const command_line& given, edit how = edit::assign) {
  management::request asked{what};
  for (const auto& name : given.operands())
    asked.items.push_back({name, how});
  return asked;
}

management::item assignment_from(const std::string& argument) {
  const auto equals = argument.find('=');
  if (equals == std::string::npos || equals == 0)
    throw usage_error{fmt::format("'{}' is not of the form NAME=VALUE", argument)};
  management::item made{argument.substr(0, equals), edit::assign, {argument.substr(equals + 1)}};
  if (made.name.ends_with('+') || made.name.ends_with('-')) {
    made.how = made.name.ends_with('+') ? edit::add : edit::remove;
    made.name.pop_back();
  }
  return made;
}

json error_reply(std::string_view code, std::string_view message, bool is_in_doubt) {
  auto reply = json::object();
  auto& why = reply["error"];
  why["code"] = code;
  why["message"] = message;
  if (is_in_doubt)
    why["in_doubt"] = true;
  return reply;
}

/// Has `items` or an `error`.
json agents_reply(const management::request& asked, const command_line& given) {
  const bool acts = asked.what != method::get;
  std::string text;
  try {
    text = encode(asked);
    if (given.has("node")) {
      text = remote_node{given}.ask(service_kind::management, management::version, std::move(text));
    } else if (auto reply = control::manage(text)) {
      text = std::move(*reply);
    } else {
      const auto& [code, why] = reply.error();
      if (code == EDQUOT || code == EMSGSIZE)
        return error_reply(code == EDQUOT ? "busy" : "too_large", why, false);
      if (code == EPROTO || code == EOPNOTSUPP)
        return error_reply("unsupported", "the daemon has no management agent: " + why, false);
      return error_reply("unreachable", why, acts && static_cast<bool>(control::check_daemon()));
    }
  } catch (const json::type_error&) {
    throw usage_error{"names and values must be UTF-8"};
  } catch (const remote_error& problem) {
    return error_reply(problem.code, problem.what(), acts && problem.is_in_doubt);
  } catch (const rds::error& problem) {
    return error_reply("unreachable", problem.what(), false);
  }
  auto reply = management::parse_reply(text);
  return reply ? std::move(*reply) : error_reply("bad_answer", "the reply cannot be read", acts);
}

void print_json(const json& value) {
  constexpr bool ascii_only = true;
  print(value.dump(2, ' ', ascii_only, json::error_handler_t::replace) + '\n');
}

void complain_of(const json& why, const management::request& asked) {
  const auto name = cell(why, "name");
  std::string_view afterwards;
  if (why.contains("in_doubt"))
    afterwards = "; it may have taken effect";
  else if (asked.what != method::get && asked.items.size() > 1)
    afterwards = "; nothing has changed";
  notice(fmt::format("{}{}{} ({}){}", name, name.empty() ? "" : ": ", cell(why, "message"),
                     cell(why, "code"), afterwards));
}

int carry_out(const management::request& asked, const command_line& given) {
  if (asked.items.empty())
    throw usage_error{"NAME is missing"};
  auto reply = agents_reply(asked, given);
  if (reply.contains("error")) {
    reply.erase("version");
    if (given.has("json"))
      print_json(reply);
    complain_of(reply.at("error"), asked);
    return 1;
  }
  const auto& items = reply.at("items");
  if (given.has("json")) {
    // An ordered object would take quadratic time to fill.
    std::map<std::string, json> by_name;
    for (const auto& each : items)
      by_name[each.at("name").get<std::string>()] = each.at("value");
    print_json(json::object_t(by_name.begin(), by_name.end()));
  } else if (asked.what == method::clear) {
    print(cleared_text(items));
  } else {
    const bool is_one = asked.items.size() == 1 && items.size() == 1 &&
                        items.front().at("name") == asked.items.front().name;
    print(attributes_text(items, is_one && asked.what == method::get));
  }
  return 0;
}

} // namespace

int get_command(const std::vector<std::string>& arguments) {
  const auto given = manage_arguments(arguments, get_help);
  auto asked = naming(method::get, given);
  if (asked.items.empty())
    asked.items.push_back({"*"});
  return carry_out(asked, given);
}

int set_command(const std::vector<std::string>& arguments) {
  const auto given = manage_arguments(arguments, set_help);
  management::request asked{method::set};
  for (const auto& each : given.operands())
    asked.items.push_back(assignment_from(each));
  return carry_out(asked, given);
}

int unset_command(const std::vector<std::string>& arguments) {
  const auto given = manage_arguments(arguments, set_help);
  return carry_out(naming(method::set, given, edit::unset), given);
}

int clear_command(const std::vector<std::string>& arguments) {
  const auto given = manage_arguments(arguments, clear_help);
  return carry_out(naming(method::clear, given), given);
}

} // namespace rdsd::cli
