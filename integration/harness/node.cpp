#include "integration/harness/node.hpp"

#include "api/control/admin.hpp"
#include "api/control/discovery.hpp"
#include "integration/harness/verdict.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <iostream>

namespace rdsd::harness {

node::node(node_options options) : options_(std::move(options)) {
  if (options_.started)
    start();
}

node::~node() {
  if (!should_run_)
    return;
  try {
    process().resume();
    if (test_is_failing() && process().running())
      std::cerr << "---- status: " << status() << '\n';
    stop();
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

void node::start() {
  std::vector<std::string> command{program_path("rdsd"), "--socket", socket_path(), "--transport",
                                   options_.transport};
  for (const auto& each : options_.addresses)
    command.insert(command.end(), {"--address", to_string(each)});
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  child_options how;
  if (options_.network != nullptr)
    how.prepare = [&] { options_.network->enter(); };
  daemons_.push_back(std::make_unique<child_process>(command, how));
  wait_for("rdsd to answer", [&] {
    if (!process().running())
      throw std::runtime_error{"rdsd did not start: " + log()};
    const daemon_choice choice{socket_path()};
    return bool{control::check_daemon()};
  });
  should_run_ = true;
}

void node::stop() {
  end(SIGTERM, 0);
}

void node::kill() {
  end(SIGKILL, 128 + SIGKILL);
}

void node::restart() {
  kill();
  start();
}

void node::end(int signal_number, int expected_status) {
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
