#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace rdsd::cli {

/// `bytes` as one line that cannot command a terminal: what the locale cannot print becomes `\n`,
/// `\t`, `\r` or `\xNN`, and a backslash is doubled.
std::string escaped(std::string_view bytes);

/// Such as "512 B" or "1.5 MiB".
std::string size_text(std::uint64_t bytes);

/// Such as "85us", "1.2ms", "40s" or "3h".
std::string span_text(std::chrono::nanoseconds span);

/// Such as "1 link" or "2 links".
std::string count_text(std::uint64_t count, std::string_view noun);

/// Writes "PROGRAM: `text`" as one escaped line to standard error.
void notice(std::string_view text);

/// Replaces the last line of standard error, which must be a terminal. The next notice erases it.
void show_passing_line(std::string_view text);

} // namespace rdsd::cli
