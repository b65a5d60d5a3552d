#include "actors/config/arguments.hpp"

#include <boost/program_options.hpp>
#include <fmt/core.h>

#include <algorithm>

namespace rdsd::config {
namespace {

namespace po = boost::program_options;

constexpr std::string_view help_head = R"(Usage: rdsd [OPTION]...
Runs a node for Reliable Datagram Sockets, in the foreground, logging to standard error.

  --config FILE           read settings from FILE, as lines of NAME = VALUE; flags override it
  --check-config          check the settings and the key file, and exit
  --print-config          print the settings as a file for --config, and exit
  --no-NAME               give that setting its default, whatever FILE says
  -h, --help              show this text
  --version               show the version

Settings. SIGHUP or `rdsctl reload` rereads FILE and the key file, and changes those with a *.
)";

constexpr std::string_view help_tail = R"(
Example, two nodes on one machine:
  rdsd --address 127.0.0.1 --socket /tmp/a.sock &
  rdsd --address 127.0.0.2 --socket /tmp/b.sock &
)";

std::string help_for(const setting& what) {
  constexpr std::size_t indent = 26;
  constexpr std::size_t room = 96 - indent;
  auto lines = fmt::format("{} --{} {}", what.when == changes::live ? '*' : ' ', what.name,
                           what.placeholder);
  if (lines.size() < indent)
    lines.resize(indent, ' ');
  else
    lines.append("\n").append(indent, ' ');
  auto text = fmt::format("{}{}", what.help, what.value.form == shape::list ? "; repeatable" : "");
  while (text.size() > room) {
    const auto end = std::min(text.rfind(' ', room), text.size());
    lines.append(text, 0, end).append("\n").append(indent, ' ');
    text.erase(0, end + 1);
  }
  return lines + text + '\n';
}

std::string help_text() {
  std::string text{help_head};
  for (const auto& each : all_settings())
    text += help_for(each);
  return text.append(help_tail);
}

po::variables_map read_options(int argc, const char* const* argv) {
  po::options_description known;
  for (const char* name : {"help,h", "version", "check-config", "print-config"})
    known.add_options()(name, "");
  known.add_options()("config", po::value<std::string>());
  for (const auto& each : all_settings()) {
    const std::string name{each.name};
    known.add_options()(("no-" + name).c_str(), "");
    if (each.value.form == shape::toggle)
      known.add_options()(name.c_str(), "");
    else if (each.value.form == shape::list)
      known.add_options()(name.c_str(), po::value<value_list>());
    else
      known.add_options()(name.c_str(), po::value<std::string>());
  }
  // An abbreviation that works today would break with the next option.
  const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  const auto parsed = po::command_line_parser{argc, argv}.options(known).style(style).run();
  if (const auto stray = po::collect_unrecognized(parsed.options, po::include_positional);
      !stray.empty())
    throw po::error{"unexpected argument '" + stray.front() + "'"};
  po::variables_map given;
  po::store(parsed, given);
  return given;
}

value_list values_of(const po::variable_value& flag, shape form) {
  if (form == shape::list)
    return flag.as<value_list>();
  return {form == shape::toggle ? "true" : flag.as<std::string>()};
}

/// Without `.`, so that a socket beside the file has one path however the file is named. Symbolic
/// links stay, since a deployment may point them elsewhere before a reload.
std::string without_dots(const std::filesystem::path& path) {
  std::filesystem::path plain;
  for (const auto& part : path)
    if (part != ".")
      plain /= part;
  return plain;
}

result<arguments> interpret(const po::variables_map& given) {
  arguments read;
  if (given.contains("help") || given.contains("version")) {
    read.text = given.contains("help") ? help_text() : "rdsd " RDSD_VERSION "\n";
    return read;
  }
  read.checks = given.contains("check-config");
  read.prints = given.contains("print-config");
  // A program that embeds a node may change its folder later. If that is gone, no path is in it.
  std::error_code ignored;
  const auto here = std::filesystem::current_path(ignored);
  if (given.contains("config")) {
    const auto& path = given["config"].as<std::string>();
    if (path.empty())
      return failure{EINVAL, "--config: the path is empty"};
    read.file = without_dots(here / path);
  }
  for (const auto& each : all_settings()) {
    const std::string name{each.name};
    if (given.contains("no-" + name)) {
      if (given.contains(name))
        return failure{EINVAL, fmt::format("--{0}: it cannot be combined with --no-{0}", name)};
      read.flags.push_back({&each, std::nullopt, "--no-" + name});
    }
    if (!given.contains(name))
      continue;
    for (const auto& value : values_of(given[name], each.value.form))
      if (const auto added = assign(read.flags, each, value, "--" + name, here); !added)
        return added.error();
  }
  return read;
}

} // namespace

result<arguments> parse_arguments(int argc, const char* const* argv) {
  try {
    return interpret(read_options(argc, argv));
  } catch (const po::error& wrong) {
    return failure{EINVAL, wrong.what()};
  }
}

} // namespace rdsd::config
