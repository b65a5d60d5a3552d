#include "integration/harness/node.hpp"

#include "api/control/admin.hpp"
#include "api/control/discovery.hpp"
#include "integration/harness/verdict.hpp"

#include <nlohmann/json.hpp>

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <iostream>

namespace rdsd::harness {

void become(uid_t user) {
  checked(::setgroups(0, nullptr), "cannot leave root's groups");
  checked(::setresgid(user, user, user), "cannot change the group");
  checked(::setresuid(user, user, user), "cannot change the user");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL); // The change has cleared it.
}

node::node(node_options options) : options_(std::move(options)) {
  if (options_.started)
    start();
}

node::~node() {
  try {
    if (should_run_) {
      process().resume();
      if (test_is_failing() && process().running())
        std::cerr << "---- status: " << status() << '\n';
      stop();
    }
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
  try {
    daemons_.clear();
    end_keepers();
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

void node::launch() {
  std::vector<std::string> command{program_path("rdsd"), "--socket", socket_path(), "--transport",
                                   options_.transport};
  for (const auto& each : options_.addresses)
    command.insert(command.end(), {"--address", to_string(each)});
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  if (const auto most = variable("RDSD_TEST_THREADS")) {
    // A successor has a loop more or less than its predecessor, and so must share the journal anew.
    const auto threads = std::stoul(*most) - launches_++ % 2;
    command.insert(command.end(), {"--threads", std::to_string(threads)});
  }
  unique_fd program;
  if (options_.user) { // The way to the program may be closed to that user.
    program.reset(checked(::open(command[0].c_str(), O_PATH | O_CLOEXEC), "cannot open rdsd"));
    command[0] = "/proc/self/fd/" + std::to_string(program.get());
    checked(::chown(folder_.path().c_str(), *options_.user, *options_.user),
            "cannot give a folder away");
  }
  child_options how{.environment = options_.environment};
  how.prepare = [&] {
    if (options_.network != nullptr)
      options_.network->enter();
    if (const rlimit limit{options_.descriptor_limit, options_.descriptor_limit};
        limit.rlim_max != 0)
      checked(::setrlimit(RLIMIT_NOFILE, &limit), "cannot limit descriptors");
    if (options_.user)
      become(*options_.user);
  };
  if (constexpr std::size_t most_kept = 4; daemons_.size() == most_kept)
    daemons_.pop_front();
  daemons_.push_back(std::make_unique<child_process>(command, how));
}

void node::start() {
  launch();
  wait_for("rdsd to answer", [&] {
    if (!process().running())
      throw std::runtime_error{"rdsd did not start: " + log()};
    const daemon_choice choice{socket_path()};
    return bool{control::check_daemon()};
  });
  should_run_ = true;
}

void node::stop(int signal_number) {
  const int expected_status = signal_number == SIGKILL ? 128 + SIGKILL : 0;
  should_run_ = false;
  if (!process().running())
    throw std::runtime_error{"rdsd ended unasked, with status " + std::to_string(process().wait())};
  if (const int status = process().end_with(signal_number); status != expected_status)
    throw std::runtime_error{"rdsd ended with status " + std::to_string(status)};
  const auto text = log();
  for (const char* mark : {"Sanitizer", "runtime error:"})
    if (text.find(mark) != std::string::npos)
      throw std::runtime_error{"rdsd printed a sanitizer's report"};
}

void node::restart(int signal_number) {
  stop(signal_number);
  start();
}

void node::lose_state() {
  if (process().running())
    kill();
  end_keepers();
}

void node::await_exit() {
  should_run_ = false;
  process().wait();
}

void node::end_keepers() const {
  const daemon_choice choice{socket_path()};
  if (const auto ended = control::shut_down(); !ended && ended.error().code != ENETDOWN)
    throw std::runtime_error{ended.error().text};
}

child_process& node::process() const {
  return *daemons_.at(daemons_.size() - 1);
}

environment_changes node::client_environment() const {
  return {{control::socket_variable, socket_path()}};
}

nlohmann::json node::status() const {
  const daemon_choice choice{socket_path()};
  return nlohmann::json::parse(value_of(control::fetch_status()));
}

std::vector<pid_t> node::keepers() const {
  return status().at("node").at("keepers");
}

std::uint64_t node::counter(const std::string& name) const {
  return status().at("counters").at(name);
}

std::vector<std::string> node::column(const std::string& list, const std::string& field) const {
  const auto now = status();
  std::vector<std::string> values;
  for (const auto& row : now.at(list)) {
    const auto& value = row.at(field);
    values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return values;
}

std::uint64_t node::total(const std::string& list, const std::string& field) const {
  std::uint64_t sum = 0;
  for (const auto& each : column(list, field))
    sum += std::stoull(each);
  return sum;
}

void node::await_counter(const std::string& name, std::uint64_t at_least) const {
  wait_for(name + " to reach " + std::to_string(at_least),
           [&] { return counter(name) >= at_least; });
}

void node::await_column(const std::string& list, const std::string& field,
                        const std::vector<std::string>& expected) const {
  wait_for("the " + field + " of " + list + " to be " + nlohmann::json(expected).dump(),
           [&] { return column(list, field) == expected; });
}

std::uint32_t node::reset_links() const {
  const daemon_choice choice{socket_path()};
  return value_of(control::reset_links(std::nullopt));
}

} // namespace rdsd::harness
