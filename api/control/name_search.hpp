#pragma once

#include "api/base/question.hpp"
#include "api/base/service_name.hpp"

#include <chrono>

/// Whom a lookup asks, and when it ends. It does no I/O of its own.
namespace rdsd::control {

inline constexpr unsigned max_redirects = 8;

/// What an answer from the service port of `asked` amounts to. EOPNOTSUPP if that has no names.
result<name_answer> name_answer_in(const service_header& header, byte_view body,
                                   const ip_address& asked);

/// One way of putting a query to a node.
class name_asker {
public:
  using time_point = std::chrono::steady_clock::time_point;

  virtual ~name_asker() = default;

  /// ETIMEDOUT if there is no answer by `until`, and then none comes later.
  virtual result<name_answer> ask(const ip_address& host, const std::string& name,
                                  time_point until) = 0;
  virtual result<> pause(time_point until) = 0;
  virtual time_point now() const = 0;
};

struct name_search {
  /// The addresses of one host, best first. There is at least one.
  std::vector<ip_address> addresses;
  std::string name;
  name_asker::time_point deadline = name_asker::time_point::max();
  bool follows_redirects = true;
  /// It goes on for as long as the name is unknown or not ready.
  bool waits = false;
};

struct name_finding {
  name_answer answer;
  /// Who gave it, and for which name.
  ip_address host;
  std::string name;
  /// How many were followed.
  unsigned redirects = 0;
};

/// Fails only if no address has answered: with ETIMEDOUT if one is still silent.
result<name_finding> search(name_asker& asker, const name_search& wanted);

} // namespace rdsd::control
