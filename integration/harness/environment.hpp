#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace rdsd::harness {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// Variables to set, or to remove where the value is empty.
using environment_changes = std::map<std::string, std::optional<std::string>>;

std::optional<std::string> variable(const char* name);

/// This process's environment with `changes` applied, as NAME=VALUE.
std::vector<std::string> environment_with(const environment_changes& changes);

/// While it lives, the library and the control calls use the daemon at `socket_path`. Other threads
/// wait to make their own choice until it is gone.
class daemon_choice {
public:
  explicit daemon_choice(const std::filesystem::path& socket_path);
  ~daemon_choice();
  daemon_choice(const daemon_choice&) = delete;
  daemon_choice& operator=(const daemon_choice&) = delete;

private:
  std::unique_lock<std::recursive_mutex> lock_;
  std::optional<std::string> previous_;
};

/// The program of this name in the running one's folder, such as "rdsd".
std::string program_path(std::string_view name);

/// What a program needs under `rdsctl run`: in a sanitized build, the sanitizer's library must be
/// loaded before the shim.
environment_changes preload_environment();

/// A new private folder, removed with its contents in the end.
class scratch_folder {
public:
  scratch_folder();
  ~scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

} // namespace rdsd::harness
