#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cwchar>
#include <cwctype>
#include <utility>

namespace rdsd::cli {
namespace {

constexpr std::string_view erase_line = "\r\033[K";
bool passing_line_is_shown = false;

/// The C library counts as printable the marks that reorder the text around them.
bool is_harmless(wchar_t character) {
  const bool reorders =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return std::iswprint(static_cast<wint_t>(character)) != 0 && !reorders;
}

std::string escape_for(char byte) {
  switch (byte) {
  case '\\':
    return "\\\\";
  case '\n':
    return "\\n";
  case '\r':
    return "\\r";
  case '\t':
    return "\\t";
  default:
    return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
}

} // namespace

std::string escaped(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    std::size_t length = std::mbrtowc(&character, bytes.data(), bytes.size(), &state);
    if (length <= bytes.size() && character != L'\\' && is_harmless(character)) {
      text += bytes.substr(0, length);
    } else {
      length = 1;
      text += escape_for(bytes.front());
    }
    bytes.remove_prefix(length);
  }
  return text;
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  while (amount >= 1024) {
    amount /= 1024;
    ++unit;
  }
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::string span_text(std::chrono::nanoseconds span) {
  struct step {
    const char* unit;
    double of_the_last;
    double below;
  };
  constexpr std::array<step, 5> steps{
      {{"us", 1000, 999.5}, {"ms", 1000, 999.5}, {"s", 1000, 120}, {"min", 60, 120}, {"h", 60, 0}}};
  auto amount = static_cast<double>(span.count());
  for (const auto* each = steps.begin();; ++each) {
    amount /= each->of_the_last;
    if (amount < each->below || each == &steps.back())
      return fmt::format("{:.{}f}{}", amount, amount < 9.95 && each != steps.begin() ? 1 : 0,
                         each->unit);
  }
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void notice(std::string_view text) {
  const auto line =
      fmt::format("{}{}: {}\n", std::exchange(passing_line_is_shown, false) ? erase_line : "",
                  program_invocation_short_name, escaped(text));
  std::fputs(line.c_str(), stderr);
}

void show_passing_line(std::string_view text) {
  passing_line_is_shown = true;
  std::fputs(fmt::format("{}{}", erase_line, text).c_str(), stderr);
}

} // namespace rdsd::cli
