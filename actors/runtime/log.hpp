#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

/// One line per state change, on standard error.
namespace rdsd::log {

enum class level : std::uint8_t { debug, info, warning, error, off };

void set_level(level least);

/// Escapes control characters, so that a line stays one line whoever supplied a part of it.
std::string as_one_line(std::string_view text);

/// Writes `as_one_line(text)`. Past 200 lines in a second, further ones are only counted.
void write(level severity, std::string_view text);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(level::error, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace rdsd::log
