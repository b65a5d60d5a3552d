#pragma once

#include "integration/harness/programs.hpp"
#include "integration/harness/verdict.hpp"

#include <rdsd/socket.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rds {
inline std::ostream& operator<<(std::ostream& out, service_status status) {
  return out << describe(status);
}
} // namespace rds

namespace rdsd::harness {

using rds::service_status;
using testing::HasSubstr;

inline std::string host_of(const node& home) {
  return to_string(home.address());
}

inline rds::endpoint any_port_of(const node& home) {
  return rds::endpoint::parse(to_string(home.at(0)));
}

/// Bound to `where`, or else to the node's first address.
inline rds::socket socket_on(const node& home, std::string_view partition = "",
                             std::optional<rds::endpoint> where = {}) {
  const daemon_choice choice{home.socket_path()};
  rds::socket made;
  made.set_receive_timeout(patience());
  made.set_partition(partition);
  made.bind(where ? *where : any_port_of(home));
  return made;
}

inline rds::socket service_on(const node& home, std::string_view name,
                              const rds::name_options& options = {},
                              std::string_view partition = "") {
  auto made = socket_on(home, partition);
  made.register_name(name, options);
  return made;
}

inline rds::service look_up(const rds::socket& asker, const node& at, std::string_view name) {
  return asker.resolve(host_of(at), name, {.limit = patience()});
}

/// What `call` throws. The code is 0 if it throws nothing.
template <class Call>
failure thrown_by(Call call) {
  try {
    call();
    return {};
  } catch (const rds::error& problem) {
    return {problem.code().value(), problem.what()};
  }
}

inline failure problem_of(const rds::service& found) {
  return thrown_by([&] { found.value(); });
}

MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << "error " << arg.code << ": " << arg.text;
  return arg.code == code && arg.text.find(words) != std::string::npos;
}

inline std::unique_ptr<child_process> start_named_receiver(const node& home, words arguments) {
  arguments.insert(arguments.begin(), {"rds-recv", to_string(home.at(0))});
  auto receiver = start_on(home, arguments);
  wait_for("rds-recv to listen",
           [&] { return receiver->errors().find("listening") != std::string::npos; });
  return receiver;
}

} // namespace rdsd::harness
