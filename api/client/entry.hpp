#pragma once

#include "api/client/descriptor_table.hpp"

#include <rdsd/rds.h>

#include <type_traits>

/// What all functions of the C interface share.
namespace rdsd::client {

/// Sets errno and what `rds_last_error` says, and returns -1.
int fail(int code, std::string_view text);
inline int fail(const failure& why) {
  return fail(why.code, why.text);
}
/// For the errors of waiting.hpp, and EAGAIN. `awaited` completes "waiting for".
int fail_waiting(int code, std::string_view awaited);

/// Whether a program can have memory there. Telling more than the first and the last page from the
/// rest would take a system call.
inline bool is_plausible(const void* pointer) {
  constexpr std::uintptr_t page = 4096;
  return reinterpret_cast<std::uintptr_t>(pointer) + page >= 2 * page;
}

/// `attach_socket`, with its failure as `fail` leaves it.
int attach(int fd);

/// No exception may leave a C function.
template <class Call>
[[gnu::always_inline]] inline std::invoke_result_t<Call> guarded(Call call) {
  try {
    return call();
  } catch (const std::system_error& error) {
    return fail(error.code().value(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM, "out of memory");
  }
}

template <class Call>
[[gnu::always_inline]] inline auto with_socket(int fd, Call call) {
  return guarded([&]()
                     __attribute__((always_inline)) -> std::invoke_result_t<Call, client_socket&> {
                       for (;;) {
                         if (const socket_lease lease{fd}) [[likely]]
                           return call(*lease);
                         if (attach(fd) != 0)
                           return -1;
                       }
                     });
}

/// An address that datagrams can be sent to. Sets the error if it is none.
std::optional<endpoint> destination_from(const sockaddr* name, socklen_t length);

/// Copies as much as fits and sets `length` to the whole size, as getsockname does.
void write_name(const endpoint& where, void* name, socklen_t* length);

} // namespace rdsd::client
