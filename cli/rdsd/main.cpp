#include "actors/config/accounts.hpp"
#include "actors/config/arguments.hpp"
#include "actors/config/file.hpp"
#include "actors/daemon/daemon.hpp"
#include "actors/keeper/keeper.hpp"
#include "actors/metrics/exporter.hpp"
#include "api/control/daemon_connection.hpp"
#include "api/control/discovery.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace {

using namespace rdsd;

/// An absolute path, since clients in other folders are told it.
result<std::string> choose_socket(std::string path) {
  if (const char* variable = std::getenv(control::socket_variable);
      path.empty() && variable != nullptr)
    path = variable;
  if (path.empty() || path == control::user_socket_path()) {
    if (const auto prepared = control::prepare_user_directory(); !prepared)
      return prepared.error();
    return control::user_socket_path();
  }
  const auto absolute = std::filesystem::absolute(path);
  if (std::error_code ignored; absolute == control::system_socket_path)
    std::filesystem::create_directory(absolute.parent_path(), ignored);
  return absolute.string();
}

result<companion> prepare_metrics(const std::optional<endpoint>& where) {
  if (!where)
    return companion{};
  auto listener = metrics::listen(*where);
  if (!listener)
    return listener.error();
  return companion{[held = std::make_shared<unique_fd>(std::move(*listener))](host& node) {
    return metrics::start_exporter(node, std::move(*held), RDSD_VERSION);
  }};
}

int complain(std::string_view text, int status) {
  fmt::print(stderr, "rdsd: {}\n", log::as_one_line(text));
  return status;
}

int complain_of_settings(const failure& why) {
  return why.code == EINVAL ? complain(why.text + " (see rdsd --help)", 2) : complain(why.text, 1);
}

int show(std::string_view text) {
  fmt::print("{}", text);
  return std::fflush(stdout) == 0 ? 0 : complain(system_failure("cannot write the output").text, 1);
}

/// What can be found out without touching anything that a running daemon has.
result<> check(node_settings settings) {
  if (!settings.socket_path.empty())
    if (const auto name = control::unix_address(settings.socket_path); !name)
      return name.error();
  if (auto found = config::look_up_accounts(settings.partitions); !found)
    return found;
  if (auto found = config::look_up_class_users(settings.classes); !found)
    return found;
  return config::read_keys(settings);
}

int inspect(const config::arguments& asked, const config::configuration& given) {
  if (const auto checked = asked.checks ? check(given.settings) : result<>{}; !checked)
    return complain(checked.error().text, 1);
  if (asked.prints)
    return show(config::print_file(given.settings));
  return show(fmt::format("the settings are valid{}{}\n",
                          given.overridden.empty() ? "" : "; flags override ",
                          config::listed(given.overridden)));
}

int run(int argc, const char* const* argv) {
  if (argc == 2 && std::string_view{argv[0]} == keeper_name) {
    run_keeper(argv[1]);
    return 0;
  }
  const auto arguments = config::parse_arguments(argc, argv);
  if (!arguments)
    return complain_of_settings(arguments.error());
  if (!arguments->text.empty())
    return show(arguments->text);
  auto given = config::load(arguments->file, arguments->flags);
  if (!given)
    return complain_of_settings(given.error());
  if (arguments->checks || arguments->prints)
    return inspect(*arguments, *given);
  log::set_level(given->settings.log_level.value_or(log::level::info));
  const auto path = choose_socket(given->settings.socket_path);
  if (!path)
    return complain(path.error().text, 1);
  const auto exporter = prepare_metrics(given->settings.metrics);
  if (!exporter)
    return complain(exporter.error().text, 1);
  const auto ended = run_daemon(std::move(*given), *path, *exporter);
  return ended ? 0 : complain(ended.error().text, 1);
}

} // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    return complain(error.what(), 1);
  }
}
