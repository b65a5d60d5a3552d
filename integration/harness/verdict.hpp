#pragma once

#include "api/base/result.hpp"

#include <stdexcept>
#include <string_view>

/// Real processes for tests and benchmarks. A step that cannot be carried out throws
/// `std::runtime_error`, which fails the running test with its message.
namespace rdsd::harness {

/// Fails the running test without throwing, as a destructor must.
void record_failure(std::string_view text);

/// How often that has been called. A benchmark has no running test, so it looks here.
std::size_t recorded_failures();

/// Whether the running test has failed, or is being left by an exception.
bool test_is_failing();

/// Returns what a system call returned, or throws if that is negative.
template <class Number>
Number checked(Number returned, std::string_view action) {
  if (returned < 0)
    throw std::runtime_error{system_failure(action).text};
  return returned;
}

template <class T>
T value_of(result<T> answer) {
  if (!answer)
    throw std::runtime_error{answer.error().text};
  return std::move(*answer);
}

} // namespace rdsd::harness
