#pragma once

#include "actors/config/configuration.hpp"
#include "actors/runtime/loop.hpp"
#include "api/base/result.hpp"

#include <functional>
#include <memory>

namespace rdsd {

struct node_snapshot;

/// A node on this machine: its loops, journal, listeners and actors. A daemon is little else, and
/// so is an embedded node.
class host {
public:
  struct role {
    /// Whether keepers hold its sockets for a successor, and it takes over a predecessor's.
    bool has_keepers = true;
    /// Whether clients can connect at the settings' socket path, which is otherwise just a name.
    bool listens = true;
    /// Fills in what the operator leaves to this kind of node, at the start and at each reload.
    std::function<void(node_settings&)> fit;
    /// If set, the first loop calls it as each reload begins and ends, whoever has asked for that.
    std::function<void(bool is_under_way)> on_reload;
  };

  /// The calling thread has entered the first loop afterwards.
  static result<std::unique_ptr<host>> start(config::configuration given, const role& part);

  host(const host&) = delete;
  host& operator=(const host&) = delete;
  /// No thread may be running a loop.
  ~host();

  rt::loop& first_loop();
  std::vector<rt::loop*> loops();
  /// Runs the first loop on this thread and the others on their own, until the first is stopped.
  result<> run();

  /// On the first loop: rereads the settings. The log and the status say how that went.
  void reload();

  // Any thread may call these.

  /// Serves a client's connection, as if it had come in at the socket path.
  void add_client(unique_fd connection);
  /// As the doorbell of the socket with this cookie.
  void ring(std::uint64_t cookie);
  /// Closes every socket, and stops the first loop when they are done lingering.
  void drain();
  /// Stops the first loop as soon as that loses nothing that a kernel has sent.
  void wind_down();
  /// Has the first loop call `done`, unless the node ends before that.
  void take_snapshot(std::function<void(node_snapshot)> done);

private:
  struct parts;
  explicit host(std::unique_ptr<parts> made);

  std::unique_ptr<parts> parts_;
};

} // namespace rdsd
