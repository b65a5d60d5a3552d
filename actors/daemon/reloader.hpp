#pragma once

#include "actors/config/configuration.hpp"
#include "actors/node_context.hpp"

#include <functional>

namespace rdsd {

/// Changes the settings of a running node: all that is asked, or nothing. Only the first loop may
/// call it.
class reloader {
public:
  /// Fills in what the operator leaves to the machine, or to the kind of node.
  using fitter = std::function<node_settings(node_settings)>;
  /// It gets a `reset_done` from each link group that has acted on a change.
  using asker = rt::actor_of<reset_done, answers_due>;

  /// `first` runs with `fit(given.settings)`, whose keys have been read. `on_commit` is for what
  /// has a copy of a setting, and is no actor.
  reloader(node_context& first, config::configuration given, fitter fit,
           std::function<void()> on_commit);

  /// Rereads the file and the key file under the original flags, and logs and counts how that went.
  /// Returns a line that says what has changed. After a failure `waiting` is sent nothing.
  result<std::string> reload(const asker& waiting = {});

  /// Puts `wanted`, whose keys have been read, in place of the settings if a running node can.
  /// Returns the names of those that differed.
  result<config::name_list> change(node_settings wanted, const asker& waiting);

  const configuration_status& status() const { return status_; }

private:
  result<std::string> reread(const asker& waiting);
  void commit(const node_settings& next);

  node_context& node_;
  config::configuration given_;
  fitter fit_;
  std::function<void()> on_commit_;
  configuration_status status_;
};

} // namespace rdsd
