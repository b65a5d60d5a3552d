// The C interface of librdsd-embedded.
#include "actors/config/arguments.hpp"
#include "actors/embedded/driven_node.hpp"
#include "actors/embedded/threaded_node.hpp"
#include "api/base/uncancellable.hpp"
#include "api/client/embedding.hpp"

#include <rdsd/embedded.h>

using namespace rdsd;

struct rds_node {
  std::shared_ptr<embedded_node> node;
};

namespace {

int fail(const failure& why) {
  return rdsd_private_fail(why.code, why.text.c_str());
}

result<config::configuration> read_options(const char* const* options, int flags) {
  if ((flags & ~RDSD_NODE_DRIVEN) != 0)
    return failure{EINVAL, "the only flag is RDSD_NODE_DRIVEN"};
  std::vector<const char*> words{"rdsd"};
  for (; options != nullptr && *options != nullptr; ++options)
    words.push_back(*options);
  const auto asked = config::parse_arguments(static_cast<int>(words.size()), words.data());
  if (!asked)
    return asked.error();
  if (asked->checks || asked->prints)
    return failure{EINVAL, "--check-config and --print-config are only for the daemon"};
  auto given = config::load(asked->file, asked->flags);
  if (!given)
    return given;
  const auto& settings = given->settings;
  if (!asked->text.empty() || settings.on_demand)
    return failure{EINVAL, "--help, --version and --on-demand are only for the daemon"};
  if (settings.metrics)
    return failure{EINVAL, "--metrics is only for the daemon: this library has no HTTP server"};
  if (flags == RDSD_NODE_DRIVEN &&
      (settings.threads != 1 || !settings.cpus.empty() || settings.busy_poll))
    return failure{EINVAL, "a driven node has no thread for --threads, --cpus or --busy-poll"};
  static std::once_flag quiet_by_default;
  std::call_once(quiet_by_default, log::set_level, log::level::warning);
  if (settings.log_level)
    log::set_level(*settings.log_level);
  return given;
}

result<std::shared_ptr<embedded_node>> start(const char* const* options, int flags) try {
  const client::uncancellable to_the_end;
  if (rdsd_private_is_simulated()) // Its sockets would keep the simulation's time.
    return failure{EBUSY, "the process has a simulated cluster"};
  const auto given = read_options(options, flags);
  if (!given)
    return given.error();
  std::shared_ptr<embedded_node> made;
  if (flags == RDSD_NODE_DRIVEN)
    made = std::make_shared<driven_node>(*given);
  else
    made = std::make_shared<threaded_node>(*given);
  if (const auto started = made->start(); !started)
    return started.error();
  rdsd_private_add_node(made);
  return made;
} catch (const std::system_error& error) {
  return failure{error.code().value(), error.what()};
} catch (const std::bad_alloc&) {
  return failure{ENOMEM, "out of memory"};
}

/// These set the error and return null if the node is of no use to the call.
embedded_node* usable(const rds_node* handle) {
  if (handle == nullptr)
    rdsd_private_fail(EINVAL, "the node is a null pointer");
  else if (!handle->node->is_here())
    rdsd_private_fail(ENETDOWN, "the node is in the parent process");
  else
    return handle->node.get();
  return nullptr;
}

driven_node* driven(const rds_node* handle) {
  auto* node = usable(handle);
  if (node == nullptr || node->driver() != nullptr)
    return static_cast<driven_node*>(node);
  rdsd_private_fail(EINVAL, "the node has a thread of its own: start it with RDSD_NODE_DRIVEN");
  return nullptr;
}

} // namespace

rds_node* rds_node_start(const char* const* options, int flags) {
  auto started = start(options, flags);
  if (started)
    return new rds_node{std::move(*started)};
  fail({started.error().code, "cannot start a node: " + started.error().text});
  return nullptr;
}

int rds_node_socket(rds_node* node, int type_flags) {
  const auto* home = usable(node);
  return home == nullptr ? -1 : rdsd_private_socket(home->path(), type_flags);
}

int rds_node_run(rds_node* node, int timeout_ms) {
  using clock = driven_node::clock;
  auto* home = driven(node);
  if (home == nullptr)
    return -1;
  const auto before = home->useful_turns();
  const int error = home->run_until(
      [home, before] { return home->useful_turns() != before && !home->has_ended(); },
      timeout_ms < 0 ? clock::time_point::max()
                     : clock::now() + std::chrono::milliseconds{timeout_ms});
  if (error == 0 || error == ETIMEDOUT)
    return error == 0 ? 1 : 0;
  return rdsd_private_fail(error, error == EINTR ? "interrupted while running the node"
                                                 : "the node has ended");
}

int rds_node_fd(rds_node* node) {
  auto* home = driven(node);
  return home == nullptr ? -1 : home->descriptor();
}

void rds_node_stop(rds_node* node) {
  if (node == nullptr || !node->node->is_here())
    return;
  const client::uncancellable to_the_end;
  const std::unique_ptr<rds_node> handle{node};
  handle->node->stop();
  rdsd_private_remove_node(*handle->node);
}
