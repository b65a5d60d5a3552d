#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

/// For files that people edit, on any system.
namespace rdsd {

/// Takes a line off the front of `text`. It may end in LF, CRLF or CR, which is left out.
inline std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

inline std::string_view trimmed(std::string_view line) {
  // With the no-break space of web pages, and the byte order mark, which files that were joined
  // have on any line.
  constexpr std::array<std::string_view, 6> blanks{" ",  "\t",       "\f",
                                                   "\v", "\xC2\xA0", "\xEF\xBB\xBF"};
  for (auto before = line.size() + 1; line.size() < std::exchange(before, line.size());) {
    for (const auto blank : blanks) {
      line.remove_prefix(line.starts_with(blank) ? blank.size() : 0);
      line.remove_suffix(line.ends_with(blank) ? blank.size() : 0);
    }
  }
  return line;
}

} // namespace rdsd
