#pragma once

#include "api/base/address.hpp"
#include "api/base/question.hpp"
#include "cli/common/command_line.hpp"
#include "transport/security/key_file.hpp"

#include <rdsd/socket.hpp>

#include <optional>

namespace rdsd::cli {

struct remote_error : std::runtime_error {
  remote_error(std::string name, const std::string& text, bool may_have_acted = false)
      : std::runtime_error(text), code(std::move(name)), is_in_doubt(may_have_acted) {}

  /// As docs/management.md lists them, such as "wrong_key".
  std::string code;
  /// Whether the node may have carried the request out.
  bool is_in_doubt;
};

/// The node that --node names, as reached through this host's daemon.
class remote_node {
public:
  /// Takes the options node, key-file, from and timeout.
  explicit remote_node(const command_line& given);

  /// One whole exchange with a service that the management key guards. The timeout holds for each
  /// answer, and `longer` is added to it. Throws a `remote_error`.
  std::string ask(service_kind service, std::uint8_t version, std::string request,
                  std::chrono::milliseconds longer = {});

private:
  std::chrono::milliseconds timeout_;
  std::optional<cluster_key> secret_;
  std::optional<rds::socket> socket_;
  rds::endpoint where_;
  ip_address address_;
};

} // namespace rdsd::cli
