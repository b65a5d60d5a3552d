#pragma once

#include "actors/daemon/host.hpp"
#include "api/control/local_node.hpp"

#include <mutex>

namespace rdsd {

/// What a node inside a program has, whichever thread runs it.
class embedded_node : public control::local_node {
public:
  const std::string& path() const final { return path_; }
  result<unique_fd> connect() final;

  virtual result<> start() = 0;
  /// Lets the sockets linger, and then ends the node.
  virtual void stop() = 0;
  /// False in a child of fork, which has a copy of the node's memory and nothing else.
  bool is_here() const;

protected:
  /// Without a socket path, nobody else can reach it.
  explicit embedded_node(config::configuration given);

  /// These two are for the thread that runs the node.
  result<host*> open_host();
  void close_host();

  /// Calls `use` unless the node has ended, and returns whether it did.
  template <class Use>
  bool with_host(Use use) {
    const std::lock_guard lock{mutex_};
    if (host_)
      use(*host_);
    return host_ != nullptr;
  }

private:
  config::configuration given_;
  bool listens_;
  std::string path_;
  unsigned forks_;
  /// Keeps the program's threads from a host that is ending. The node's own never waits for it
  /// otherwise.
  std::mutex mutex_;
  std::unique_ptr<host> host_;
};

} // namespace rdsd
