#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"

#include <chrono>
#include <functional>
#include <memory>

namespace rdsd::control {

/// How a thread of the program runs a node that has no thread.
class node_driver {
public:
  using clock = std::chrono::steady_clock;

  /// Acts on what the socket with this cookie has written. Returns false if the node has ended.
  virtual bool ring(std::uint64_t cookie) = 0;
  /// Does what there is to do, without waiting. Returns whether there was anything.
  virtual bool poll() = 0;
  /// Works, and sleeps in between, until `is_done`. Returns 0, ETIMEDOUT, EINTR or ENETDOWN.
  virtual int run_until(const std::function<bool()>& is_done, clock::time_point until) = 0;
  virtual bool has_ended() const = 0;

protected:
  ~node_driver() = default;
};

/// A node inside this process, as the client library sees it. Any thread may make any call, also
/// after the node has ended.
class local_node {
public:
  virtual ~local_node() = default;

  /// What its sockets give as their daemon's path.
  virtual const std::string& path() const = 0;
  /// As a connection to a daemon's socket.
  virtual result<unique_fd> connect() = 0;
  /// Null unless it works only inside the program's calls. It is null in a child of fork.
  virtual node_driver* driver() = 0;
};

void add_local_node(std::shared_ptr<local_node> node);
void remove_local_node(const local_node& node);

/// The one with this path, or the oldest if the path is empty. Empty if there is none.
std::shared_ptr<local_node> find_local_node(const std::string& path);

} // namespace rdsd::control
