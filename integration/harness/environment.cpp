#include "integration/harness/environment.hpp"

#include "api/control/discovery.hpp"
#include "integration/harness/verdict.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace rdsd::harness {
namespace {

/// Guards the process's environment.
std::recursive_mutex& environment_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

} // namespace

std::optional<std::string> variable(const char* name) {
  const std::scoped_lock lock{environment_mutex()};
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

std::vector<std::string> environment_with(const environment_changes& changes) {
  const std::scoped_lock lock{environment_mutex()};
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) {
    std::string entry{*each};
    if (!changes.contains(entry.substr(0, entry.find('='))))
      entries.push_back(std::move(entry));
  }
  for (const auto& [name, value] : changes)
    if (value)
      entries.push_back(name + '=' + *value);
  return entries;
}

daemon_choice::daemon_choice(const std::filesystem::path& socket_path)
    : lock_(environment_mutex()), previous_(variable(control::socket_variable)) {
  checked(::setenv(control::socket_variable, socket_path.c_str(), 1), "cannot choose a daemon");
}

daemon_choice::~daemon_choice() {
  if (previous_)
    ::setenv(control::socket_variable, previous_->c_str(), 1);
  else
    ::unsetenv(control::socket_variable);
}

std::string program_path(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

environment_changes preload_environment() {
  return {{"LD_PRELOAD", SANITIZER_LIBRARY}};
}

scratch_folder::scratch_folder() {
  // The path of a Unix socket holds 107 bytes, which a long TMPDIR would use up.
  constexpr std::size_t longest_base = 60;
  auto base = std::filesystem::temp_directory_path();
  if (base.native().size() > longest_base)
    base = "/tmp";
  std::string name = base / "rdsd-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw std::runtime_error{system_failure("cannot make " + name).text};
  path_ = name;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file)
    throw std::runtime_error{system_failure("cannot read " + path.string()).text};
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream file{path, std::ios::binary};
  if (!(file << contents << std::flush))
    throw std::runtime_error{system_failure("cannot write " + path.string()).text};
}

} // namespace rdsd::harness
