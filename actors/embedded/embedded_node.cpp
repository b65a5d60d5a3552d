#include "actors/embedded/embedded_node.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <atomic>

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

embedded_node::embedded_node(config::configuration given)
    : given_(std::move(given)), listens_(!given_.settings.socket_path.empty()),
      path_(listens_ ? given_.settings.socket_path : new_name()), forks_(forks_so_far()) {}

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
  const auto fit = [path = path_, is_driven = driver() != nullptr](node_settings& settings) {
    settings.socket_path = path;
    settings.log_level = settings.log_level.value_or(log::level::warning);
    // Between two calls nobody would be looking at the channels, so each send has to ring.
    if (is_driven)
      settings.poll_window = {};
  };
  auto started = host::start(given_, {.has_keepers = false, .listens = listens_, .fit = fit});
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
