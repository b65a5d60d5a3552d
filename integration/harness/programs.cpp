#include "integration/harness/programs.hpp"

namespace rdsd::harness {
namespace {

child_options as_client_of(const node& home, child_options options) {
  options.environment.merge(home.client_environment());
  return options;
}

} // namespace

words built(words command) {
  command.front() = program_path(command.front());
  return command;
}

finished_process run_on(const node& home, const words& command, child_options options) {
  return run(built(command), as_client_of(home, std::move(options)));
}

std::unique_ptr<child_process> start_on(const node& home, const words& command,
                                        child_options options) {
  return std::make_unique<child_process>(built(command), as_client_of(home, std::move(options)));
}

} // namespace rdsd::harness
