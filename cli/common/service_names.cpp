#include "cli/common/service_names.hpp"

#include "api/base/service_name.hpp"
#include "cli/common/watchdog.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

/// A lookup's own timeout does not cover DNS, nor a daemon that freezes under it.
constexpr std::chrono::seconds lookup_overrun{15};

} // namespace

std::optional<name_at_host> split_name_at_host(std::string_view argument) {
  const auto at = argument.find('@');
  if (at == std::string_view::npos)
    return std::nullopt;
  return checked_name_at_host(argument.substr(0, at), argument.substr(at + 1));
}

name_at_host checked_name_at_host(std::string_view name, std::string_view host) {
  const auto plain = canonical_name(name);
  if (!plain)
    throw usage_error{fmt::format("'{}' is no service name: {}", name, plain.error().text)};
  if (host.empty())
    throw usage_error{fmt::format("'{}@' lacks a host: write NAME@HOST", name)};
  if (host.find(':') != std::string_view::npos) // This asks no name server.
    resolve(host, port_rule::forbidden);
  return {*plain, std::string{host}};
}

std::optional<std::pair<std::string, rds::name_options>>
registration_of(const command_line& given) {
  const auto name = given.text("name");
  if (!name) {
    if (given.has("metadata") || given.has("take-over"))
      throw usage_error{"--metadata and --take-over need --name"};
    return std::nullopt;
  }
  const auto wish =
      check_registration({.name = *name, .metadata = given.text("metadata").value_or("")});
  if (!wish)
    throw usage_error{fmt::format("cannot register '{}': {}", *name, wish.error().text)};
  return std::pair{wish->name, rds::name_options{.metadata = wish->metadata,
                                                 .take_over = given.has("take-over")}};
}

rds::service look_up(const rds::socket& socket, const name_at_host& wanted,
                     rds::resolve_options options, std::chrono::milliseconds patience) {
  const bool has_end = patience.count() != 0;
  const watchdog guard{has_end ? patience + lookup_overrun : patience,
                       "timed out: the daemon or the name server does not answer"};
  options.limit = has_end ? rds::timeout{patience} : rds::forever;
  return socket.resolve(wanted.host, wanted.name, options);
}

} // namespace rdsd::cli
