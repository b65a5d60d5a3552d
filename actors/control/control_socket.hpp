#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"

#include <memory>
#include <optional>

namespace rdsd {

/// The right to one control socket path. A lock file beside the socket tells a running daemon from
/// what a dead one left behind. Both files go with this object.
class control_socket {
public:
  /// Fails if another daemon has the path.
  static result<std::unique_ptr<control_socket>> reserve(const std::string& path);

  control_socket(std::string path, unique_fd lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}
  control_socket(const control_socket&) = delete;
  control_socket& operator=(const control_socket&) = delete;
  ~control_socket();

  /// Replaces a stale socket, but no other kind of file. Without a `mode`, all users may connect to
  /// the system's socket, and only the daemon's own to any other.
  result<unique_fd> listen(std::optional<unsigned> mode);

private:
  std::string path_;
  unique_fd lock_;
  bool is_bound_ = false;
};

} // namespace rdsd
