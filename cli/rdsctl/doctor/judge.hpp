#pragma once

#include "cli/rdsctl/doctor/facts.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace rdsd::cli::doctor {

enum class severity : std::uint8_t {
  ok,
  /// Worth knowing, and perhaps meant so, or past.
  note,
  /// It works, but worse than it could, or not for long.
  warning,
  /// Something does not work now.
  problem,
};

std::string_view to_string(severity level);

struct finding {
  /// For scripts, such as "limits.descriptors".
  std::string check;
  severity level = severity::ok;
  std::string text;
  /// What to do. It is empty only if all is well.
  std::string advice;
};

using findings = std::vector<finding>;

/// In the order of the checks. Of one check's findings of one level, the first ten are listed.
findings judge(const facts& known);

/// 1 with a problem, 3 with only warnings, and otherwise 0.
int exit_status_for(const findings& found);

// The parts of `judge`.
void judge_limits(const facts& known, findings& found);
void judge_devices(const facts& known, findings& found);
void judge_keys(const facts& known, findings& found);
void judge_reach(const facts& known, findings& found);

/// Adds a note if the counter, which counts `what`, is not 0.
void note_counter(const node_view& node, std::string_view counter, std::string_view what,
                  std::string advice, findings& found);

} // namespace rdsd::cli::doctor
