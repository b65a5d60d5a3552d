#pragma once

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace rdsd {

/// Whether the other end of a Unix socket has yet to take something that `fd` has sent.
///
/// Linux counts its buffers, which are hundreds of bytes each. When it frees one, it goes on
/// counting one byte of it until it has woken the writers. So a writer that was woken may see 1,
/// and no further wake-up is to come.
inline bool has_untaken_output(int fd) {
  int bytes = 0;
  return ioctl(fd, SIOCOUTQ, &bytes) == 0 && bytes > 1;
}

} // namespace rdsd
