#include "api/control/discovery.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace rdsd::control {
namespace {

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::string user_directory() {
  const auto runtime = variable("XDG_RUNTIME_DIR");
  return runtime.starts_with('/') ? runtime + "/rdsd" : "/tmp/rdsd-" + std::to_string(geteuid());
}

} // namespace

std::string user_socket_path() {
  return user_directory() + "/rdsd.sock";
}

std::vector<std::string> socket_candidates() {
  if (auto chosen = variable(socket_variable); !chosen.empty())
    return {std::move(chosen)};
  if (user_directory_is_private())
    return {user_socket_path(), system_socket_path};
  return {system_socket_path};
}

result<> prepare_user_directory() {
  const auto directory = user_directory();
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    return system_failure("cannot create " + directory);
  if (!user_directory_is_private())
    return failure{EACCES, "cannot use " + directory +
                               ": it is not a folder of yours that only you can write to"};
  return {};
}

bool user_directory_is_private() {
  struct stat found{};
  return lstat(user_directory().c_str(), &found) == 0 && S_ISDIR(found.st_mode) &&
         found.st_uid == geteuid() && (found.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

} // namespace rdsd::control
