#pragma once

#include "api/base/result.hpp"

#include <sys/types.h>

#include <vector>

namespace rdsd {

struct detached_process {
  std::string program;
  /// From argv[0] on.
  std::vector<std::string> arguments;
  /// Where its standard output and error go. The file is emptied first.
  std::string output = "/dev/null";
  /// It gets these as descriptors 3, 4 and so on.
  std::vector<int> descriptors;
};

/// Starts a process in a session of its own, with none of our other descriptors, signal settings,
/// preloaded libraries, service manager or working directory: it must not hold open a pipe, a
/// terminal or a mount.
result<pid_t> start(detached_process wanted);

/// The same, but the process is not the caller's child: a program that knows nothing of it gets no
/// SIGCHLD, and does not find it when it waits for its own children.
result<pid_t> start_orphan(detached_process wanted);

} // namespace rdsd
