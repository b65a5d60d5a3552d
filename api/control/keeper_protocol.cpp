#include "api/control/keeper_protocol.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <memory>

namespace rdsd::control::keeper {
namespace {

/// A link there may be another user's doing, and lead to any folder of ours.
unique_fd open_folder(const std::string& daemon_path) {
  return unique_fd{
      open(folder_of(daemon_path).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

bool is_socket(int folder, const char* name) {
  struct stat found{};
  return fstatat(folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(found.st_mode);
}

/// Returns 0 or an errno value.
int connect_in(int folder, const std::string& name, const unique_fd& connection,
               std::chrono::seconds patience) {
  for (const timeval limit{patience.count(), 0}; const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(connection.get(), SOL_SOCKET, option, &limit, sizeof limit);
  const auto address = address_in(folder, name);
  while (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
         0)
    if (errno != EINTR)
      return errno;
  return 0;
}

} // namespace

std::string folder_of(const std::string& daemon_path) {
  return daemon_path + ".keepers";
}

sockaddr_un address_in(int folder, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto path = "/proc/self/fd/" + std::to_string(folder) + "/" + name;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

std::vector<found_keeper> connect_all(const std::string& daemon_path,
                                      std::chrono::seconds patience) {
  std::vector<found_keeper> found;
  auto opened = open_folder(daemon_path);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{fdopendir(opened.get()), closedir};
  if (folder)
    opened.release();
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (entry->d_name[0] == '.' || !is_socket(dirfd(folder.get()), entry->d_name))
      continue;
    unique_fd connection{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    const int error = connect_in(dirfd(folder.get()), entry->d_name, connection, patience);
    if (error == 0)
      found.push_back({std::move(connection), entry->d_name});
    else if (error == ECONNREFUSED)
      unlinkat(dirfd(folder.get()), entry->d_name, 0);
    else if (error != ENOENT)
      found.push_back({{}, entry->d_name});
  }
  return found;
}

int pid_of(const std::string& daemon_path, const std::string& name) {
  const unique_fd connection{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  const int error =
      connect_in(open_folder(daemon_path).get(), name, connection, std::chrono::seconds{1});
  return error == 0 ? peer_of(connection.get()).pid : 0;
}

bool is_present(const std::string& daemon_path) {
  const auto folder = folder_of(daemon_path);
  if (access(folder.c_str(), F_OK) != 0)
    return false;
  return access(folder.c_str(), R_OK) != 0 ||
         !connect_all(daemon_path, std::chrono::seconds{1}).empty();
}

int tell(int connection, const message& what, std::array<int, 2> attached) {
  return send_message(connection, std::as_bytes(std::span{&what, 1}), attached, 0);
}

result<message> hear(int connection, descriptors& attached, int flags) {
  message heard;
  const auto buffer = std::as_writable_bytes(std::span{&heard, 1});
  auto size = receive_message(connection, buffer, attached, flags);
  if (!size && size.error().code == ECONNRESET) // What it had sent is still there.
    size = receive_message(connection, buffer, attached, flags);
  if (!size)
    return size.error();
  if (*size < sizeof heard)
    return failure{EPIPE, {}};
  return heard;
}

} // namespace rdsd::control::keeper
