#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"

#include <infiniband/verbs.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace rdsd::rdma {

/// How one user of a device learns that it has failed or gone, whichever thread finds that out.
class device_alarm {
public:
  explicit device_alarm(unique_fd signal) : signal_(std::move(signal)) {}

  /// Readable once there is a cause.
  int descriptor() const { return signal_.get(); }
  std::optional<failure> cause() const;
  void raise(const failure& cause);

private:
  unique_fd signal_;
  mutable std::mutex lock_;
  std::optional<failure> cause_;
};

/// Keeps a device's context open. The connection manager owns contexts for the whole process and
/// closes that of a removed device late or never, while the kernel may wait for it to finish the
/// removal. So whoever uses a context holds a claim, and the last to let go of a removed one closes
/// it. Any thread may use these.
class device_claim {
public:
  /// Fails with ENODEV if the device has been removed, and with EOPNOTSUPP if it speaks iWARP.
  static result<std::shared_ptr<const device_claim>> on(ibv_context* context);
  /// Marks the claims on devices that have been removed, and returns whether any device is there.
  static bool review();

  /// `listing` is what keeps the connection manager from closing the context.
  device_claim(ibv_context* context, std::shared_ptr<void> listing)
      : context_(context), listing_(std::move(listing)) {}
  device_claim(const device_claim&) = delete;
  device_claim& operator=(const device_claim&) = delete;
  ~device_claim();

  bool is_removed() const { return is_removed_; }
  result<std::shared_ptr<const device_alarm>> add_alarm() const;
  /// Raises the alarms that there are now. Whoever comes later tries the device afresh.
  void raise_alarms(const failure& cause) const;

private:
  ibv_context* context_;
  std::shared_ptr<void> listing_;
  std::atomic<bool> is_removed_{false};
  mutable std::mutex alarms_lock_;
  mutable std::vector<std::weak_ptr<device_alarm>> alarms_;
};

failure unusable_device(const ibv_context* context, int code);

inline failure device_was_removed() {
  return {ENODEV, "the RDMA device was removed"};
}

} // namespace rdsd::rdma
