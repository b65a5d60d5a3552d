#pragma once

#include "api/control/admin.hpp"
#include "integration/harness/verdict.hpp"
#include "integration/security/support.hpp"

namespace rdsd::harness {

class config_file {
public:
  explicit config_file(std::string_view text = "") { write(text); }

  void write(std::string_view text) const { write_file(path(), std::string{text} + '\n'); }
  std::filesystem::path folder() const { return folder_.path(); }
  std::string path() const { return folder() / "rdsd.conf"; }

private:
  scratch_folder folder_;
};

/// Has the daemon at this socket reload, and throws if it refuses.
inline control::reload_report reload_at(const std::filesystem::path& socket) {
  const daemon_choice choice{socket};
  return value_of(control::reload());
}

/// A node that is started with a file.
class configured_node : public config_file, public node {
public:
  explicit configured_node(std::string_view text = "", node_options options = {})
      : config_file(text), node(with_file(std::move(options), path())) {}

  /// Replaces the file, and returns once that is in force.
  control::reload_report reload(std::string_view text) const {
    write(text);
    return reload_at(socket_path());
  }
  nlohmann::json configuration() const { return status().at("configuration"); }

private:
  static node_options with_file(node_options options, const std::string& file) {
    options.flags.insert(options.flags.end(), {"--config", file});
    return options;
  }
};

inline std::string line_for(const std::string& name, const ip_address& address) {
  return name + " = " + to_string(address) + "\n";
}

inline std::string line_for(const key_file& keys) {
  return "key-file = " + keys.path() + "\n";
}

} // namespace rdsd::harness
