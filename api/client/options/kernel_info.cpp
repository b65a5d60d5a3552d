#include "api/client/options/kernel_info.hpp"

#include "api/base/uncancellable.hpp"

namespace rdsd::client {

int get_kernel_info(const client_socket& socket, int option, option_buffer out) {
  if (!is_plausible(out.length))
    return fail(EFAULT, "there is no length for the buffer");
  if (static_cast<int>(*out.length) < 0)
    return fail(EINVAL, "the buffer's length is negative");
  const uncancellable to_the_end;
  const auto got =
      socket.ask(control::verb::kernel_info, {.port = static_cast<std::uint16_t>(option)});
  if (!got)
    return fail(got.error());
  const int file = got->attached[0].get();
  const auto size = lseek(file, 0, SEEK_END);
  if (size < 0)
    return fail(system_failure("cannot read the node's answer"));
  const auto room = std::exchange(*out.length, static_cast<socklen_t>(size));
  // Linux says EAGAIN for a buffer that it cannot write to.
  if (room != 0 && !is_plausible(out.bytes))
    return fail(EAGAIN, "the buffer is a bad pointer");
  if (room < *out.length)
    return fail(ENOSPC, "the answer needs " + std::to_string(size) + " bytes");
  if (size != 0 && pread(file, out.bytes, *out.length, 0) != size)
    return fail(EAGAIN, "cannot write to the buffer");
  return static_cast<int>(got->content.count);
}

} // namespace rdsd::client
