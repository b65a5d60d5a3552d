#pragma once

#include <string>
#include <vector>

namespace rdsd::cli {

using tool = int(const std::vector<std::string>& arguments);

/// The `main` of every tool. What `body` throws becomes one line on standard error, and status 1,
/// or 2 for a `usage_error`.
int run_tool(int argc, char** argv, tool* body);

} // namespace rdsd::cli
