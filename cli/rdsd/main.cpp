#include "actors/daemon/arguments.hpp"
#include "actors/daemon/daemon.hpp"
#include "actors/keeper/keeper.hpp"
#include "api/control/discovery.hpp"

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

int complain(std::string_view text, int status) {
  fmt::print(stderr, "rdsd: {}\n", log::as_one_line(text));
  return status;
}

int run(int argc, const char* const* argv) {
  if (argc == 2 && std::string_view{argv[0]} == keeper_name) {
    run_keeper(argv[1]);
    return 0;
  }
  auto arguments = parse_arguments(argc, argv);
  if (!arguments)
    return complain(arguments.error().text + " (see rdsd --help)", 2);
  if (!arguments->text.empty()) {
    fmt::print("{}", arguments->text);
    return 0;
  }
  log::set_level(arguments->log_level.value_or(log::level::info));
  auto path = choose_socket(arguments->settings.socket_path);
  if (!path)
    return complain(path.error().text, 1);
  arguments->settings.socket_path = std::move(*path);
  const auto ended = run_daemon(arguments->settings);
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
