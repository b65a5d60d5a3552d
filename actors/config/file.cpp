#include "actors/config/file.hpp"

#include "actors/config/ini.hpp"
#include "api/base/text_lines.hpp"
#include "api/base/unique_fd.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

namespace rdsd::config {
namespace {

/// A list may have several values on a line, with commas between them.
std::vector<std::string_view> values_in(std::string_view text, shape form) {
  if (form != shape::list)
    return {text};
  std::vector<std::string_view> values;
  for (auto comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
    values.push_back(trimmed(text.substr(0, comma)));
    text.remove_prefix(comma + 1);
  }
  values.push_back(trimmed(text));
  return values;
}

result<std::string> read_text(const std::filesystem::path& path) {
  const auto action = "cannot read the configuration file " + path.string();
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const unique_fd file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0)
    return system_failure(action);
  if (!S_ISREG(facts.st_mode)) // A reload would find a pipe empty, and take that for the settings.
    return failure{ESPIPE, action + ": it is not a regular file"};
  std::string text;
  for (std::array<char, 4096> part{}; text.size() <= max_file_bytes;) {
    const auto got = read(file.get(), part.data(), part.size());
    if (got < 0)
      return system_failure(action);
    // It may have been caught half-way through a save, and the defaults let everybody in.
    if (got == 0 && text.empty())
      return failure{ENODATA, action + ": it is empty; for the defaults, put a comment in it"};
    if (got == 0)
      return text;
    text.append(part.data(), static_cast<std::size_t>(got));
  }
  return failure{EFBIG, fmt::format("{}: it is larger than {} MiB", action, max_file_bytes >> 20)};
}

} // namespace

result<layer> parse_file(std::string_view text, const std::filesystem::path& path) {
  const auto sections = parse_ini(text, path.native());
  if (!sections)
    return sections.error();
  const auto wrong = [&path](std::size_t line, std::string_view cause) {
    return failure{EINVAL, fmt::format("{}:{}: {}", path.native(), line, legible(cause))};
  };
  layer given;
  std::map<const setting*, std::size_t> first_lines;
  for (const auto& [line, name, value] : sections->front().entries) {
    const auto found = find_setting(name);
    if (!found)
      return wrong(line, found.error().text);
    const auto& what = **found;
    if (const auto [first, is_new] = first_lines.emplace(&what, line);
        !is_new && what.value.form != shape::list)
      return wrong(line, fmt::format("{}: it is set on line {} already", what.name, first->second));
    if (value.empty())
      return wrong(
          line, fmt::format("{}: it has no value; for the default, leave the line out", what.name));
    const auto origin = fmt::format("{}:{}: {}", path.native(), line, what.name);
    for (const auto each : values_in(value, what.value.form))
      if (const auto added = assign(given, what, each, origin, path.parent_path()); !added)
        return added.error();
  }
  if (sections->size() > 1)
    return wrong(
        sections->at(1).line,
        fmt::format("there is no section [{}]; settings need no heading", sections->at(1).heading));
  return given;
}

result<layer> read_file(const std::filesystem::path& path) {
  const auto text = read_text(path);
  return text ? parse_file(*text, path) : text.error();
}

std::string print_file(const node_settings& settings) {
  node_settings defaults;
  // This default follows from another setting, and can be more than may be written.
  defaults.peer_timeout = std::max(defaults.peer_timeout, 2 * settings.probe_timeout);
  std::string text;
  for (const auto& each : all_settings()) {
    const auto values = each.value.print(settings);
    const char* mark = values == each.value.print(defaults) ? "# " : "";
    if (values.empty())
      text += fmt::format("# {} = {}\n", each.name, each.placeholder);
    for (const auto& value : values)
      text += fmt::format("{}{} = {}\n", mark, each.name, ini_value(value));
  }
  return text;
}

} // namespace rdsd::config
