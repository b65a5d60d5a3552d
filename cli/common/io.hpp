#pragma once

#include "api/base/result.hpp"

#include <rdsd/error.hpp>

#include <string_view>

namespace rdsd::cli {

/// The tools end on any failure, so they throw it, as the C++ interface does.
[[noreturn]] void throw_failure(const failure& why);

template <class T>
T value_of(result<T> answer) {
  if (!answer)
    throw_failure(answer.error());
  return std::move(*answer);
}

/// Waits for as long as `fd` is full. `name` is for the error message.
void write_all(int fd, std::string_view bytes, std::string_view name);

/// `write_all` to standard output.
void print(std::string_view bytes);

} // namespace rdsd::cli
