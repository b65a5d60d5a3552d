#pragma once

#include "actors/config/layers.hpp"

namespace rdsd::config {

using name_list = std::vector<std::string_view>;

/// A node's settings as its operator gave them, and where they came from.
struct configuration {
  /// An absolute path, or empty.
  std::string file;
  layer flags;
  /// Without keys, and without what follows from the machine.
  node_settings settings;
  /// What the file sets in vain, since a flag does too.
  name_list overridden;
  /// What the file said when it was last read.
  layer from_file;
  /// What `rdsctl set` has put over the file and the flags.
  layer sets;
};

/// Reads the file, if there is one, under the flags. EINVAL means that something in them is wrong.
result<configuration> load(std::string file, layer flags, layer sets = {});

/// The same configuration with other `sets`. It reads no file, and asks the name service only
/// about names in `sets`.
result<configuration> with_sets(configuration given, layer sets);

/// Fills in the keys from the key files, if there are any. A file that `running` has too is not
/// read again.
result<> read_keys(node_settings& settings, const node_settings* running = nullptr);

/// The names of the settings that differ, and "keys" if those do. It fails if one of them cannot
/// change while a node runs.
result<name_list> live_changes(const node_settings& running, const node_settings& wanted);

/// With commas between them.
std::string listed(const name_list& names);

} // namespace rdsd::config
