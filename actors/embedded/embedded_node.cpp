#include "actors/embedded/embedded_node.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <filesystem>

namespace rdsd {
namespace {

/// Rises in each child.
unsigned forks_so_far() {
  static unsigned forks = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

std::string new_name() {
  static std::atomic<unsigned> made{0};
  return "embedded:" + std::to_string(getpid()) + ":" + std::to_string(++made);
}

} // namespace

embedded_node::embedded_node(node_settings settings)
    : settings_(std::move(settings)), listens_(!settings_.socket_path.empty()),
      forks_(forks_so_far()) {
  settings_.socket_path = listens_ ? std::filesystem::absolute(path()).string() : new_name();
}

bool embedded_node::is_here() const {
  return forks_ == forks_so_far();
}

result<unique_fd> embedded_node::connect() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("cannot connect to the embedded node");
  unique_fd ours{ends[0]};
  unique_fd theirs{ends[1]};
  if (!with_host([&theirs](host& node) { node.add_client(std::move(theirs)); }))
    return failure{ENETDOWN, "the embedded node has ended"};
  return ours;
}

result<host*> embedded_node::open_host() {
  auto started = host::start(settings_, {.has_keepers = false, .listens = listens_});
  if (!started)
    return started.error();
  const std::lock_guard lock{mutex_};
  host_ = std::move(*started);
  return host_.get();
}

void embedded_node::close_host() {
  const std::lock_guard lock{mutex_};
  host_.reset();
}

} // namespace rdsd
