#pragma once

#include "actors/config/accounts.hpp"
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
  /// has a copy of a setting, and is no actor. `on_reload` may be empty.
  reloader(node_context& first, config::configuration given, fitter fit,
           std::function<void()> on_commit, std::function<void(bool is_under_way)> on_reload);

  /// Rereads the file and the key file under the original flags, and logs and counts how that went.
  /// Returns a line that says what has changed. After a failure `waiting` is sent nothing.
  result<std::string> reload(const asker& waiting = {});

  /// What the node would run with if `sets` were what lies over the file and the flags, or why it
  /// cannot. It changes nothing, and reads only a key file that is new. EINPROGRESS, here and
  /// above, means that a name service is slow, and that the same should be asked again soon.
  result<config::configuration> try_sets(config::layer sets);
  /// Puts in force what `try_sets` has just returned.
  void adopt(config::configuration wanted, const asker& waiting);

  const config::configuration& given() const { return given_; }
  const configuration_status& status() const { return status_; }

private:
  result<std::string> reread(const asker& waiting);
  /// Whether a running node can take `wanted`, whose keys have been read.
  result<> check(node_settings& wanted);
  /// Returns the names of the settings that differed.
  config::name_list change(config::configuration wanted, const asker& waiting);
  void commit(const node_settings& next);

  node_context& node_;
  config::configuration given_;
  fitter fit_;
  std::function<void()> on_commit_;
  std::function<void(bool is_under_way)> on_reload_;
  configuration_status status_;
  config::account_finder accounts_;
  config::basic_account_finder<class_table> class_users_{config::look_up_class_users};
  bool is_put_off_ = false;
  /// For a reload that nobody is there to ask for again.
  rt::timer retry_{*node_.home, [this] { std::ignore = reload(); }};
};

} // namespace rdsd
