#pragma once

#include "integration/harness/client.hpp"
#include "integration/harness/programs.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

#include <csignal>

namespace rdsd::harness {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

MATCHER(IsOneLine, "") {
  return !arg.empty() && arg.find('\n') == arg.size() - 1;
}

/// Unlike equality, it does not print megabytes when it fails.
testing::AssertionResult same_bytes(std::string_view actual, std::string_view expected);

/// The same for the same size, with every byte value among them.
std::string noise(std::size_t size);

/// Returns once an rds-recv says that it listens.
void await_listening(child_process& receiver);

struct pipe_ends {
  pipe_ends();
  void write(std::string_view bytes) const;

  unique_fd reader;
  unique_fd writer;
};

/// A pseudo-terminal that passes output on unchanged.
class terminal {
public:
  terminal();
  /// For a child to write to.
  int device() const { return device_.get(); }
  /// All that was written, once that contains `text`.
  std::string await(std::string_view text);

private:
  unique_fd screen_;
  unique_fd device_;
  std::string shown_;
};

/// rds-send runs on `a`, and rds-recv on `b`.
class two_nodes : public testing::Test {
protected:
  /// Listens on `target`.
  std::unique_ptr<child_process> start_receiver(const words& flags = {},
                                                const child_options& options = {}) const;
  /// `rds-send`, to `target`. Flags may follow a message.
  words send_command(const words& arguments = {}) const;
  finished_process send(const words& arguments, std::string input = {}) const;
  void await_acknowledged(std::uint64_t datagrams) const;

  node a;
  node b;
  const std::string target = to_string(b.at(4000));
};

} // namespace rdsd::harness
