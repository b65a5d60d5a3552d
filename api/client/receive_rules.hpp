#pragma once

#include "api/client/compatible/wake_up.hpp"
#include "api/client/entry.hpp"
#include "api/client/waiting.hpp"

namespace rdsd::client {

/// Whether a sender's address is unwanted or can be put there. If not, it sets the error.
inline bool has_usable_name(const void* name, socklen_t length) {
  if (name == nullptr)
    return true;
  if (static_cast<int>(length) < 0)
    fail(EINVAL, "the length of the buffer for the address is negative");
  else if (!is_plausible(name) && length != 0)
    fail(EFAULT, "the buffer for the address is a bad pointer");
  else
    return true;
  return false;
}

/// Repeats `attempt` until it finds a datagram, for as long as the call may wait, and not beyond
/// `limit`. Sets the error and returns false if none comes.
template <class Attempt>
bool receive_or_wait(client_socket& socket, int flags, const deadline& limit, Attempt attempt) {
  std::optional<deadline> until;
  for (int error = 0;;) {
    // What the node wrote before it went is still there to be read.
    if ((error == 0 || error == ENETDOWN) && attempt())
      return true;
    if (error != 0) {
      compatible::note_empty_receive(socket);
      fail_waiting(error, "a datagram");
      return false;
    }
    if (!until)
      until = std::min(limit, deadline::from_option(socket.state().receive_timeout_us));
    error = wait_for_datagram(socket, flags, *until);
  }
}

} // namespace rdsd::client
