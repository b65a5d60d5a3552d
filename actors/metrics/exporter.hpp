#pragma once

#include "actors/daemon/host.hpp"
#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"

#include <memory>
#include <string>

namespace rdsd::metrics {

/// Call it before the node starts, so that a port in use stops the daemon with nothing touched.
result<unique_fd> listen(const endpoint& where);

/// Serves the node's metrics from a thread of its own, for as long as the returned object lives,
/// which must not outlive the node.
result<std::shared_ptr<void>> start_exporter(host& node, unique_fd listener, std::string version);

} // namespace rdsd::metrics
