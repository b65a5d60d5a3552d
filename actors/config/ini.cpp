#include "actors/config/ini.hpp"

#include "api/base/text_lines.hpp"

#include <fmt/core.h>
#include <ini.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <optional>

namespace rdsd::config {
namespace {

constexpr std::size_t longest_name = 48;

bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f;
}

std::string hex_escape(char byte) {
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

bool is_blank_or_comment(std::string_view text) {
  text = trimmed(text);
  return text.empty() || text.starts_with('#') || text.starts_with(';');
}

/// Takes what follows a backslash off the front of `text`.
std::optional<char> take_escape(std::string_view& text) {
  if (text.starts_with('\\') || text.starts_with('"')) {
    const char meant = text.front();
    text.remove_prefix(1);
    return meant;
  }
  unsigned char code = 0;
  if (text.size() < 3 || text.front() != 'x' ||
      std::from_chars(text.data() + 1, text.data() + 3, code, 16).ptr != text.data() + 3)
    return std::nullopt;
  text.remove_prefix(3);
  return static_cast<char>(code);
}

result<std::string> read_quoted(std::string_view text) {
  const char quote = text.front();
  text.remove_prefix(1);
  std::string value;
  while (!text.empty() && !text.starts_with(quote)) {
    const char next = text.front();
    text.remove_prefix(1);
    const auto meant = next == '\\' && quote == '"' ? take_escape(text) : std::optional{next};
    if (!meant)
      return failure{EINVAL, R"(between double quotes, a backslash must begin \\, \" or \xNN)"};
    value += *meant;
  }
  if (text.empty())
    return failure{EINVAL, "the quote is not closed"};
  if (!is_blank_or_comment(text.substr(1)))
    return failure{EINVAL, "only a comment may follow the closing quote"};
  return value;
}

/// `text` is the rest of the line.
result<std::string> read_value(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('"') || text.starts_with('\''))
    return read_quoted(text);
  auto comment = text.find_first_of("#;");
  while (comment != 0 && comment != std::string_view::npos &&
         trimmed(text.substr(0, comment)).size() == comment)
    comment = text.find_first_of("#;", comment + 1);
  return std::string{trimmed(text.substr(0, comment))};
}

/// Gives inih its lines, and collects what it finds.
///
/// Left to itself, inih takes an indented line as more of the last value, splits one of 200 bytes
/// in two, knows neither quotes nor `#` behind a value, and says nothing of an empty section.
/// Debian has switches for some of that, but they are global, and a program that embeds a node may
/// use inih too. So it gets lines trimmed and cut to fit, and a value is read from where it says
/// that one begins.
class ini_reading {
public:
  explicit ini_reading(std::string_view text) : rest_(text) {}

  result<std::vector<ini_section>> run(std::string_view file) {
    const int status = ini_parse_stream(give_line, this, take_pair, this);
    if (thrown_)
      std::rethrow_exception(thrown_);
    if (awaited_ != awaiting::nothing || status != 0)
      return failure{EINVAL, fmt::format("{}:{}: {}", file, number_, complaint_)};
    return std::move(sections_);
  }

private:
  enum class awaiting : std::uint8_t { nothing, entry, probe, heading };

  static char* give_line(char* buffer, int size, void* reading) {
    auto& self = *static_cast<ini_reading*>(reading);
    const auto line = self.next_line();
    if (line.empty())
      return nullptr;
    // A buffer that is full would be taken for a part of a line.
    buffer[line.copy(buffer, static_cast<std::size_t>(size) - 2)] = '\0';
    self.buffer_ = buffer;
    return buffer;
  }

  static int take_pair(void* reading, const char* section, const char* name, const char* value) {
    auto& self = *static_cast<ini_reading*>(reading);
    try {
      const auto taken = self.awaited_ == awaiting::heading ? self.take_heading(section)
                                                            : self.take_entry(name, value);
      if (taken)
        self.awaited_ = awaiting::nothing;
      else
        self.complaint_ = taken.error().text;
    } catch (...) { // It must not pass through C.
      self.thrown_ = std::current_exception();
    }
    return 1;
  }

  /// Empty at the end, and once a line has not been taken.
  std::string_view next_line() {
    if (awaited_ == awaiting::probe) {
      awaited_ = awaiting::heading;
      return "probe =";
    }
    while (awaited_ == awaiting::nothing && !rest_.empty()) {
      ++number_;
      line_ = trimmed(take_line(rest_));
      if (!is_blank_or_comment(line_)) {
        awaited_ = line_.starts_with('[') ? awaiting::probe : awaiting::entry;
        return line_;
      }
    }
    return {};
  }

  result<> take_heading(std::string_view heading) {
    const auto end = line_.find(']');
    if (end != heading.size() + 1 || !is_blank_or_comment(line_.substr(end + 1)))
      return failure{EINVAL,
                     "a heading must be alone on its line, as [NAME] with at most 49 bytes"};
    sections_.push_back({number_, std::string{trimmed(heading)}});
    return {};
  }

  result<> take_entry(std::string_view name, const char* start) {
    // A name may be quoted in an error, and so must be shorter than a key.
    if (name.empty() || name.size() > longest_name || start == nullptr)
      return failure{EINVAL, complaint_};
    const auto text = line_.substr(static_cast<std::size_t>(start - buffer_));
    auto value = read_value(text);
    if (!value)
      return value.error();
    if (value->size() > max_value_bytes)
      return failure{EINVAL, fmt::format("the value is longer than {} bytes", max_value_bytes)};
    sections_.back().entries.push_back({number_, std::string{trimmed(name)}, std::move(*value)});
    return {};
  }

  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
  /// Where inih has its copy of the line's start.
  const char* buffer_ = nullptr;
  awaiting awaited_ = awaiting::nothing;
  /// What is wrong with the line, if it is not taken.
  std::string complaint_ = "the line is not of the form NAME = VALUE";
  std::exception_ptr thrown_;
  std::vector<ini_section> sections_{ini_section{}};
};

/// Null for text that may be ASCII or UTF-8.
const char* foreign_encoding(std::string_view text) {
  using namespace std::string_view_literals;
  if (text.starts_with("\xFF\xFE\0\0"sv) || text.starts_with("\0\0\xFE\xFF"sv))
    return "UTF-32";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return "UTF-16";
  return text.find('\0') != std::string_view::npos ? "binary or UTF-16" : nullptr;
}

} // namespace

result<std::vector<ini_section>> parse_ini(std::string_view text, std::string_view file) {
  if (const char* encoding = foreign_encoding(text))
    return failure{EINVAL, fmt::format("{}: it is {}; save it as UTF-8 text", file, encoding)};
  return ini_reading{text}.run(file);
}

std::string ini_value(std::string_view value) {
  if (const auto read = read_value(value);
      read && *read == value && std::ranges::none_of(value, is_control))
    return *read;
  std::string escaped;
  for (const char each : value)
    escaped.append(each == '"' || each == '\\' ? 1 : 0, '\\') += each;
  return '"' + legible(escaped) + '"';
}

std::string legible(std::string_view text) {
  std::string shown;
  for (const char each : text) {
    if (is_control(each) || static_cast<unsigned char>(each) > 0x7f)
      shown += hex_escape(each);
    else
      shown += each;
  }
  return shown;
}

} // namespace rdsd::config
