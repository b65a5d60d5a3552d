#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <variant>

namespace rdsd {

/// Something the world did to us: an errno value, and a line naming the action, object and cause.
struct failure {
  int code = 0;
  std::string text;
};

/// "`action`: what the system says of `code`".
inline failure system_failure(std::string_view action, int code = errno) {
  return {code, std::string{action} + ": " + std::generic_category().message(code)};
}

/// A value, or the failure that prevented it.
template <class T = void>
class [[nodiscard]] result {
public:
  result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  result(failure why) : state_(std::in_place_index<1>, std::move(why)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const failure& error() const { return std::get<1>(state_); }

private:
  std::variant<T, failure> state_;
};

template <>
class [[nodiscard]] result<void> {
public:
  result() = default;
  result(failure why) : state_(std::move(why)) {}

  explicit operator bool() const { return state_.index() == 0; }
  const failure& error() const { return std::get<1>(state_); }

private:
  std::variant<std::monostate, failure> state_;
};

} // namespace rdsd
