#include "cli/rdsctl/doctor/host_facts.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <sstream>

namespace rdsd::cli::doctor {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split_words(const std::string& line) {
  std::istringstream stream{line};
  return {std::istream_iterator<std::string>{stream}, {}};
}

/// The words behind `start`, on the first line of the file that begins with it.
std::vector<std::string> words_after(const fs::path& file, std::string_view start = "") {
  std::ifstream stream{file};
  for (std::string line; std::getline(stream, line);)
    if (line.starts_with(start))
      return split_words(line.substr(start.size()));
  return {};
}

std::string last_word(const fs::path& file, std::string_view start = "") {
  const auto words = words_after(file, start);
  return words.empty() ? "" : words.back();
}

std::uint64_t number_or(std::string_view digits, std::uint64_t otherwise, int base = 10) {
  std::from_chars(digits.data(), digits.data() + digits.size(), otherwise, base);
  return otherwise;
}

/// Sorted, and empty if the folder cannot be read.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code failed;
  for (fs::directory_iterator each{folder, failed}, end; !failed && each != end;
       each.increment(failed))
    names.push_back(each->path().filename());
  std::ranges::sort(names);
  return names;
}

bool is_there(const fs::path& path) {
  return access(path.c_str(), F_OK) == 0;
}

/// Capabilities that were gained in a user namespace count for nothing against the limit.
bool may_lock_all(const fs::path& process) {
  const auto mapped = last_word(process / "uid_map");
  return (mapped.empty() || number_or(mapped, 0) == UINT32_MAX) &&
         (number_or(last_word(process / "status", "CapEff:"), 0, 16) >> CAP_IPC_LOCK & 1) != 0;
}

/// RoCE names it with the port's first address. IPoIB and iWARP hang it on the same device.
std::string interface_of(const fs::path& device, const std::string& port) {
  if (auto named = last_word(device / "ports" / port / "gid_attrs/ndevs/0"); !named.empty())
    return named;
  for (const auto& each : names_in(device / "device/net"))
    if (number_or(last_word(device / "device/net" / each / "dev_port"), 0) + 1 ==
        number_or(port, 1))
      return each;
  return "";
}

} // namespace

std::optional<process_limits> read_limits(const fs::path& process) {
  const auto files = words_after(process / "limits", "Max open files");
  const auto locked = words_after(process / "limits", "Max locked memory");
  if (files.size() < 2 || locked.size() < 2)
    return std::nullopt;
  process_limits limits{number_or(files[1], unlimited),
                        may_lock_all(process) ? unlimited : number_or(locked[1], unlimited)};
  if (const auto open = names_in(process / "fd"); !open.empty())
    limits.open_descriptors = open.size();
  return limits;
}

host_facts read_host(const fs::path& root) {
  host_facts host;
  for (const auto& name : names_in(root / "sys/class/infiniband")) {
    const auto device = root / "sys/class/infiniband" / name;
    for (const auto& number : names_in(device / "ports")) {
      rdma_port port{name, number, last_word(device / "ports" / number / "state"),
                     last_word(device / "ports" / number / "link_layer"),
                     interface_of(device, number)};
      port.mtu = number_or(last_word(root / "sys/class/net" / port.interface / "mtu"), 0);
      host.rdma_ports.push_back(std::move(port));
    }
  }
  host.has_connection_manager = is_there(root / "dev/infiniband/rdma_cm");
  for (const auto& name : names_in(root / "dev/infiniband"))
    if ((name == "rdma_cm" || name.starts_with("uverbs")) &&
        access((root / "dev/infiniband" / name).c_str(), R_OK | W_OK) != 0)
      host.closed_devices.push_back(name);
  for (const char* name : {"rds_tcp", "rds_rdma"})
    if (is_there(root / "sys/module" / name))
      host.kernel_modules.emplace_back(name);
  return host;
}

bool has_tcp_listener(const fs::path& root, std::uint16_t port) {
  constexpr std::string_view listening = "0A";
  const auto ending = fmt::format(":{:04X}", port);
  for (const char* table : {"proc/net/tcp", "proc/net/tcp6"}) {
    std::ifstream stream{root / table};
    for (std::string line; std::getline(stream, line);)
      if (const auto words = split_words(line);
          words.size() > 3 && words[1].ends_with(ending) && words[3] == listening)
        return true;
  }
  return false;
}

std::optional<key_file_facts> read_key_file_facts(const fs::path& path, unsigned daemons_user) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return errno == ENOENT ? std::optional{key_file_facts{}} : std::nullopt;
  return key_file_facts{true, file.st_mode & ALLPERMS,
                        file.st_uid == daemons_user || file.st_uid == 0};
}

} // namespace rdsd::cli::doctor
