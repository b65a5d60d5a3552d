// Service names for the C++ interface. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/detail/calls.hpp>
#include <rdsd/endpoint.hpp>
#include <rdsd/error.hpp>
#include <rdsd/rds.h>
#include <rdsd/types.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rds {

struct name_options {
  /// Any bytes, up to RDSD_MAX_METADATA.
  std::string metadata{};
  bool ready = true;
  /// Takes the name from another socket of the same user, or as a full member from a limited one.
  bool take_over = false;
  /// With either, askers are sent there. Unless given, the node and the name stay the same.
  std::optional<endpoint> redirect_host{};
  std::optional<std::string> redirect_name{};
};

struct resolve_options {
  timeout limit = std::chrono::seconds{5};
  /// Asks through the RDMA connection manager, and makes no link.
  bool sidr = false;
  bool follow_redirects = true;
  /// Keeps asking while the name is unknown or not ready.
  bool wait = false;
};

/// Treat a value that you do not know as a failure: later releases add some.
enum class service_status : std::uint32_t {
  found = RDSD_SERVICE_FOUND,
  unknown = RDSD_SERVICE_UNKNOWN,
  refused = RDSD_SERVICE_REFUSED,
  not_ready = RDSD_SERVICE_NOT_READY,
  redirected = RDSD_SERVICE_REDIRECTED,
  wrong_version = RDSD_SERVICE_WRONG_VERSION,
  timed_out = RDSD_SERVICE_TIMED_OUT,
  unsupported = RDSD_SERVICE_UNSUPPORTED,
};

/// A word or two for people.
inline std::string_view describe(service_status status) noexcept {
  return rds_service_status_text(static_cast<std::uint32_t>(status));
}

/// How a lookup has ended. `struct rds_service` says what each field holds.
struct service {
  service_status status{};
  endpoint address;
  std::string name;
  unsigned redirects = 0;
  std::uint64_t socket_id = 0;
  std::uint32_t partition = 0;
  bool limited = false;
  std::uint32_t traffic_class = 0;
  std::string class_name;
  std::string metadata;
  /// Empty if it was found.
  std::optional<error> problem;

  explicit operator bool() const noexcept { return status == service_status::found; }
  /// The address of one that was found. Otherwise it throws `problem`.
  endpoint value() const {
    if (problem)
      throw error{*problem};
    return address;
  }
};

namespace detail {

/// A NUL would cut it short.
inline std::string c_string(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw error{EINVAL, "a name or a host has a NUL in it"};
  return std::string{text};
}

inline void register_name(int fd, std::string_view name, const name_options& options) {
  const auto other_name = c_string(options.redirect_name.value_or(""));
  rds_name_options raw{};
  raw.flags =
      (options.ready ? 0U : RDSD_NAME_NOT_READY) | (options.take_over ? RDSD_NAME_TAKE_OVER : 0U);
  raw.metadata = options.metadata.data();
  raw.metadata_size = options.metadata.size();
  raw.redirect_name = options.redirect_name ? other_name.c_str() : nullptr;
  raw.redirect_host = options.redirect_host ? options.redirect_host->data() : nullptr;
  raw.redirect_host_length = options.redirect_host ? options.redirect_host->size() : 0;
  const auto own_name = c_string(name);
  checked(rds_register_name(fd, own_name.c_str(), &raw));
}

inline service resolve(int fd, std::string_view host, std::string_view name,
                       const resolve_options& options) {
  const int flags = (options.sidr ? RDSD_RESOLVE_SIDR : 0) |
                    (options.follow_redirects ? 0 : RDSD_RESOLVE_NO_FOLLOW) |
                    (options.wait ? RDSD_RESOLVE_WAIT : 0);
  const auto host_text = c_string(host);
  const auto name_text = c_string(name);
  rds_service raw{};
  std::optional<error> problem;
  if (rds_resolve(fd, host_text.c_str(), name_text.c_str(), flags, options.limit.milliseconds(),
                  &raw) != 0) {
    if (raw.status == RDSD_SERVICE_FAILED)
      throw_last_error();
    const int number = errno;
    problem.emplace(number, rds_last_error());
  }
  return {service_status{raw.status},
          endpoint_or_default(&raw.address.any, raw.address_length),
          raw.name,
          raw.redirects,
          raw.socket_id,
          raw.partition,
          raw.limited != 0,
          raw.traffic_class,
          raw.class_name,
          {raw.metadata, raw.metadata_size},
          problem};
}

} // namespace detail

/// Looks a name up at `host`, as a new socket would. It throws only if it cannot ask.
[[nodiscard]] inline service resolve(std::string_view host, std::string_view name,
                                     const resolve_options& options = {}) {
  return detail::resolve(-1, host, name, options);
}

} // namespace rds
