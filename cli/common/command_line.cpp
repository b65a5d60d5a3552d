#include "cli/common/command_line.hpp"

#include "cli/common/io.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/core.h>

#include <cstdlib>

namespace rdsd::cli {
namespace {

namespace po = boost::program_options;

constexpr double most_seconds = 1e6;

std::vector<po::option> parse(const std::vector<std::string>& arguments, const syntax& accepted) {
  po::options_description known;
  known.add_options()("help,h", "")("version", "");
  for (const char* name : accepted.switches)
    known.add_options()(name, "");
  for (const char* name : accepted.options_with_value)
    known.add_options()(name, po::value<std::string>());
  // An abbreviation that works today would break when a later release adds an option.
  constexpr int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser{arguments}.options(known).style(style).run().options;
  } catch (const po::error& problem) {
    throw usage_error{problem.what()};
  }
}

template <class Number>
bool read_number(std::string_view text, Number& value) {
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  return problem == std::errc{} && end == text.data() + text.size();
}

/// A bare IPv6 address has several colons, and no brackets.
bool gives_port(std::string_view argument) {
  return argument.find("]:") != std::string_view::npos || std::ranges::count(argument, ':') == 1;
}

} // namespace

command_line::command_line(const std::vector<std::string>& arguments, const syntax& accepted) {
  for (const auto& option : parse(arguments, accepted)) {
    std::string value = option.value.empty() ? "" : option.value.front();
    if (option.position_key >= 0)
      operands_.push_back(std::move(value));
    else if (!options_.emplace(option.string_key, std::move(value)).second)
      throw usage_error{fmt::format("--{} is given twice", option.string_key)};
  }
  if (has("help") || has("version")) {
    print(has("help") ? std::string{accepted.help}
                      : fmt::format("{} {}\n", program_invocation_short_name, RDSD_VERSION));
    std::exit(EXIT_SUCCESS);
  }
}

std::optional<std::string> command_line::text(const std::string& name) const {
  const auto found = options_.find(name);
  return found == options_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<std::uint64_t> command_line::count(const std::string& name) const {
  const auto given = text(name);
  if (!given)
    return std::nullopt;
  std::uint64_t value = 0;
  if (!read_number(*given, value) || value == 0)
    throw usage_error{fmt::format("--{} takes a whole number from 1 up, not '{}'", name, *given)};
  return value;
}

std::optional<std::chrono::milliseconds> command_line::seconds(const std::string& name) const {
  const auto given = text(name);
  if (!given)
    return std::nullopt;
  double value = 0;
  if (!read_number(*given, value) || !(value >= 0 && value <= most_seconds))
    throw usage_error{
        fmt::format("--{} takes seconds from 0 to {}, not '{}'", name, most_seconds, *given)};
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{value});
}

void command_line::forbid_together(const std::vector<std::string>& names) const {
  const std::string* first = nullptr;
  for (const auto& name : names) {
    if (!has(name))
      continue;
    if (first != nullptr)
      throw usage_error{fmt::format("--{} and --{} exclude each other", *first, name)};
    first = &name;
  }
}

const std::string& command_line::first_operand(std::string_view label) const {
  if (operands_.empty())
    throw usage_error{fmt::format("{} is missing", label)};
  return operands_.front();
}

void command_line::limit_operands(std::size_t most) const {
  if (operands_.size() > most)
    throw usage_error{fmt::format("unexpected argument '{}'", operands_[most])};
}

std::vector<rds::endpoint> resolve(std::string_view argument, port_rule rule) try {
  if (rule == port_rule::forbidden && gives_port(argument))
    throw usage_error{fmt::format("'{}' has a port: give only the host", argument)};
  if (rule == port_rule::required || gives_port(argument))
    return rds::endpoint::resolve(argument);
  return rds::endpoint::resolve(argument, 0);
} catch (const rds::error& problem) {
  if (problem.code() == std::errc::invalid_argument)
    throw usage_error{problem.what()};
  throw;
}

} // namespace rdsd::cli
