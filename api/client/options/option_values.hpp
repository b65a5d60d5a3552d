#pragma once

#include "api/client/entry.hpp"

/// Reading and writing the values of socket options.
namespace rdsd::client {

inline int unknown_option() {
  return fail(ENOPROTOOPT, "the socket has no such option");
}

/// What setsockopt was given.
struct option_value {
  const void* bytes = nullptr;
  socklen_t length = 0;

  /// Hands `use` the value as a T.
  template <class T, class Use>
  int as(Use use) const {
    if (length < sizeof(T))
      return fail(EINVAL, "the option's value is too short");
    if (!is_plausible(bytes))
      return fail(EFAULT, "the option's value is a bad pointer");
    T copy{};
    std::memcpy(&copy, bytes, sizeof copy);
    return use(copy);
  }

  int store_in(channel::shared<std::uint32_t>& flag) const {
    return as<int>([&flag](int wanted) {
      flag = wanted != 0 ? 1 : 0;
      return 0;
    });
  }
};

/// Where getsockopt answers.
struct option_buffer {
  void* bytes = nullptr;
  socklen_t* length = nullptr;
  /// A buffer that is too short gets the first bytes, as on Linux at SOL_SOCKET.
  bool may_cut = false;

  template <class T>
  int give(T answer) const {
    if (!is_plausible(length) || (!is_plausible(bytes) && (*length != 0 || !may_cut)))
      return fail(EFAULT, "there is no buffer for the option");
    if (static_cast<int>(*length) < 0 || (*length < sizeof answer && !may_cut))
      return fail(EINVAL, "the buffer for the option is too short");
    *length = std::min<socklen_t>(*length, sizeof answer);
    if (*length != 0)
      std::memcpy(bytes, &answer, *length);
    return 0;
  }
};

/// Turns `bits` of a socket's annotations on or off, and leaves the others.
inline int set_annotation(channel::header& state, std::uint32_t bits, bool wanted) {
  if (wanted)
    state.annotations.fetch_or(bits);
  else
    state.annotations.fetch_and(~bits);
  return 0;
}

} // namespace rdsd::client
