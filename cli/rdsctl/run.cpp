#include "api/base/unique_fd.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/private_daemon.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <cstring>
#include <filesystem>

namespace rdsd::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view run_help = R"(Usage: rdsctl run -- PROGRAM [ARG]...

Runs a program that was written for the kernel's RDS, unchanged. Its AF_RDS
sockets, and those of its children, are served by rdsd through a preloaded
library. With no daemon running, a private one is started.

The program takes the place of rdsctl, so its signals and exit status are its
own. Otherwise the status is 127 if PROGRAM is not found, 126 if it cannot be
run, 125 if there is no daemon or no library, and 2 for wrong usage.

Example:
  rdsctl run -- qperf 192.0.2.2 rds_lat
)";

constexpr int cannot_serve = 125;
constexpr int cannot_run = 126;
constexpr int not_found = 127;

/// 0 if `path` can be run.
int error_of_running(const fs::path& path) {
  if (::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) != 0)
    return errno;
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? EISDIR : 0;
}

/// As a shell looks for it.
result<fs::path> find_program(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) {
    const int error = error_of_running(name);
    return error == 0 ? result<fs::path>{name} : failure{error};
  }
  const char* variable = std::getenv("PATH");
  const std::string folders = variable != nullptr ? variable : "/bin:/usr/bin";
  int error = ENOENT;
  for (std::size_t from = 0, to = 0; to != std::string::npos; from = to + 1) {
    to = folders.find(':', from);
    const auto folder = folders.substr(from, to - from);
    const auto path = fs::path{folder.empty() ? "." : folder} / name;
    const int its_error = error_of_running(path);
    if (its_error == 0)
      return path;
    if (std::error_code ignored; its_error == EACCES && fs::exists(path, ignored))
      error = EACCES;
  }
  return failure{error};
}

bool gains_privilege(const fs::path& program) {
  struct stat file{};
  struct statvfs mount{};
  if (::stat(program.c_str(), &file) != 0 ||
      (::statvfs(program.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
    return false;
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != ::getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != ::getgid()) ||
         (::getuid() != 0 && ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

/// Why the library will not be loaded into the program, if that can be seen.
std::string_view obstacle_in(const fs::path& program) {
  if (gains_privilege(program))
    return "is set-user-ID, set-group-ID or has capabilities";
  const unique_fd file{::open(program.c_str(), O_RDONLY | O_CLOEXEC)};
  const auto read_at = [&](auto& part, std::uint64_t offset) {
    return ::pread(file.get(), &part, sizeof part, static_cast<off_t>(offset)) == sizeof part;
  };
  ElfW(Ehdr) header{};
  if (!read_at(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return {};
  if (header.e_ident[EI_CLASS] != (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32))
    return "has another word size than rdsd";
  for (std::uint64_t i = 0; i < header.e_phnum; ++i)
    if (ElfW(Phdr) segment{};
        !read_at(segment, header.e_phoff + i * header.e_phentsize) || segment.p_type == PT_INTERP)
      return {};
  return "is linked statically";
}

fs::path find_shim() {
  constexpr const char* name = "librdsd-preload.so";
  const auto programs = fs::read_symlink("/proc/self/exe").parent_path();
  const auto installed = (programs / PROGRAMS_TO_LIBRARY / name).lexically_normal();
  for (const auto& path : {installed, programs.parent_path() / "lib" / name})
    if (::access(path.c_str(), R_OK) == 0)
      return path;
  throw_failure(system_failure("cannot read " + installed.string()));
}

/// What the variable has stays in front, as a sanitizer's library must.
void append_to(const char* variable, const std::string& entry) {
  const char* given = std::getenv(variable);
  const std::string before = given != nullptr ? given : "";
  if ((':' + before + ':').find(':' + entry + ':') == std::string::npos)
    ::setenv(variable, (before.empty() ? entry : before + ':' + entry).c_str(), 1);
}

void preload(const fs::path& shim) {
  // The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and
  // semicolons.
  const auto has_any = [&](const char* separators) {
    return shim.native().find_first_of(separators) != std::string::npos;
  };
  if (!has_any(" :"))
    return append_to("LD_PRELOAD", shim);
  if (has_any(":;"))
    throw_failure(
        {EINVAL, fmt::format("cannot preload {}: the loader would split its path", shim.string())});
  append_to("LD_LIBRARY_PATH", shim.parent_path());
  append_to("LD_PRELOAD", shim.filename());
}

int refuse(const std::string& name, int error) {
  notice(system_failure(fmt::format("cannot run '{}'", name), error).text);
  return error == ENOENT ? not_found : cannot_run;
}

} // namespace

int run_command(const std::vector<std::string>& arguments) {
  // Only what comes before the program's name is ours.
  const auto ours_end = std::ranges::find_if(
      arguments, [](const auto& each) { return each == "--" || !each.starts_with('-'); });
  const command_line given{{arguments.begin(), ours_end}, {run_help}};
  given.limit_operands(0);
  std::vector<std::string> command{
      ours_end + (ours_end != arguments.end() && *ours_end == "--" ? 1 : 0), arguments.end()};
  if (command.empty())
    throw usage_error{"PROGRAM is missing"};

  const auto program = find_program(command.front());
  if (!program)
    return refuse(command.front(), program.error().code);
  try {
    const auto shim = find_shim();
    open_socket_starting_daemon();
    preload(shim);
  } catch (const std::exception& problem) {
    notice(problem.what());
    return cannot_serve;
  }
  if (const auto obstacle = obstacle_in(*program); !obstacle.empty())
    notice(fmt::format("warning: {} {}, so rdsd cannot serve its sockets", program->string(),
                       obstacle));

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (auto& each : command)
    words.push_back(each.data());
  words.push_back(nullptr);
  ::execvp(program->c_str(), words.data());
  return refuse(command.front(), errno);
}

} // namespace rdsd::cli
