#include "api/client/linux_extras.hpp"

#include "api/client/control_messages.hpp"

#include <linux/rds.h>

#include <climits>

namespace rdsd::client {
namespace {

/// Half of the ring, since sends that pass the check together all complete.
constexpr std::uint32_t max_unreported_completions =
    std::tuple_size_v<decltype(channel::completion_ring::cookies)> / 2;

int too_short() {
  return fail(EINVAL, "cannot send: a control message is too short");
}

int check_transfer(const rds_rdma_args& transfer) {
  if (transfer.remote_vec.bytes > channel::max_compatible_datagram_bytes ||
      transfer.nr_local > IOV_MAX)
    return fail(EMSGSIZE, "cannot send: the RDMA operation is too large");
  return transfer.nr_local == 0 ? fail(EINVAL, "cannot send: the RDMA operation has no buffer") : 0;
}

} // namespace

bool linux_extras::knows(int type) {
  return (type >= RDS_CMSG_RDMA_ARGS && type <= RDS_CMSG_RDMA_MAP) ||
         (type >= RDS_CMSG_ATOMIC_FADD && type <= RDS_CMSG_MASKED_ATOMIC_CSWP) ||
         type == RDS_CMSG_ZCOPY_COOKIE;
}

int linux_extras::take(int type, byte_view data) {
  if (!knows(type))
    return fail(EINVAL, "cannot send: a control message is of an unknown type");
  switch (type) {
  case RDS_CMSG_ZCOPY_COOKIE:
    cookie_ = control_value<std::uint32_t>(data);
    return cookie_ ? 0 : too_short();
  case RDS_CMSG_RDMA_DEST:
    has_region_ = names_region_ = true;
    return 0;
  case RDS_CMSG_RDMA_MAP:
    has_region_ = true;
    return control_value<rds_get_mr_args>(data) ? 0 : too_short();
  case RDS_CMSG_RDMA_ARGS: {
    has_operation_ = true;
    const auto transfer = control_value<rds_rdma_args>(data);
    return transfer ? check_transfer(*transfer) : too_short();
  }
  default: {
    has_operation_ = true;
    const auto atomic = control_value<rds_atomic_args>(data);
    is_misaligned_ = atomic && (atomic->local_addr % 8 != 0 || atomic->local_addr == 0);
    return atomic ? 0 : too_short();
  }
  }
}

int linux_extras::check(const client_socket& socket, std::size_t size, int flags) const {
  const bool asks_zero_copy = (flags & MSG_ZEROCOPY) != 0;
  const bool may_zero_copy = (socket.state().annotations & channel::annotation::completions) != 0;
  if (has_operation_ && (has_region_ || cookie_))
    return fail(EINVAL, "cannot send: these control messages do not go together");
  if (asks_zero_copy && !cookie_)
    return fail(EINVAL, "cannot send: MSG_ZEROCOPY needs RDS_CMSG_ZCOPY_COOKIE");
  if (cookie_ && (!asks_zero_copy || !may_zero_copy || size == 0))
    return fail(EINVAL,
                "cannot send: RDS_CMSG_ZCOPY_COOKIE needs SO_ZEROCOPY, MSG_ZEROCOPY and a payload");
  if (names_region_)
    return fail(EINVAL, "cannot send: the socket has no such memory region");
  if (is_misaligned_)
    return fail(EFAULT, "cannot send: the atomic's local address is unusable");
  if (has_operation_ || has_region_)
    return fail(EOPNOTSUPP, "cannot send: one-sided RDMA and atomics are not supported");
  if (cookie_ && socket.state().receive.completed.size() >= max_unreported_completions)
    return fail(ENOMEM, "cannot send: 32768 zero-copy completions have not been received");
  return 0;
}

void linux_extras::conclude(client_socket& socket) const {
  if (cookie_)
    socket.sending().complete(*cookie_);
}

} // namespace rdsd::client
