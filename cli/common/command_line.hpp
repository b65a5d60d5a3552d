#pragma once

#include <rdsd/endpoint.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rdsd::cli {

/// The command line is wrong, which means exit status 2.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a program or one of its commands accepts, besides --help and --version.
struct syntax {
  std::string_view help;
  /// Long names, each perhaps followed by a comma and a letter.
  std::vector<const char*> switches;
  std::vector<const char*> options_with_value;
};

/// Parsed arguments. All that is wrong with them is thrown as a `usage_error`.
class command_line {
public:
  /// Answers --help and --version itself, and then exits.
  command_line(const std::vector<std::string>& arguments, const syntax& accepted);

  bool has(const std::string& name) const { return options_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  /// A whole number, at least 1.
  std::optional<std::uint64_t> count(const std::string& name) const;
  /// A number of seconds from 0 to a million, perhaps with a fraction.
  std::optional<std::chrono::milliseconds> seconds(const std::string& name) const;
  void forbid_together(const std::vector<std::string>& names) const;

  const std::vector<std::string>& operands() const { return operands_; }
  /// The first operand, which the help calls `label`.
  const std::string& first_operand(std::string_view label) const;
  void limit_operands(std::size_t most) const;

private:
  std::map<std::string, std::string> options_;
  std::vector<std::string> operands_;
};

enum class port_rule : std::uint8_t { required, optional, forbidden };

/// The endpoints that an argument names, with port 0 if it gives none.
std::vector<rds::endpoint> resolve(std::string_view argument, port_rule rule);

} // namespace rdsd::cli
