// The exception of the C++ interface. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/rds.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace rds {

/// `code()` is the errno value of the C interface; `what()` names the action, object and cause.
class error : public std::system_error {
public:
  error(int number, const std::string& text)
      : std::system_error(number, std::generic_category()), text_(text) {}

  const char* what() const noexcept override { return text_.what(); }

private:
  /// Unlike a string, it is copied without throwing.
  std::runtime_error text_;
};

namespace detail {

[[noreturn]] inline void throw_last_error() {
  const int number = errno;
  throw error{number, rds_last_error()};
}

inline int checked(int returned) {
  if (returned < 0)
    throw_last_error();
  return returned;
}

} // namespace detail
} // namespace rds
