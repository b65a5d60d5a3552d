#include "api/client/options/linux_options.hpp"

#include "api/client/options/kernel_info.hpp"

#include <linux/rds.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace rdsd::client {
namespace {

using channel::annotation;

/// Linux answers with it, though its header has no name for it.
constexpr int loopback_transport = 3;

constexpr std::uint32_t timestamp_bits =
    annotation::timestamp | annotation::timestamp_is_new | annotation::timestamp_is_ns;

/// The annotations that an option at SOL_SOCKET stands for, or 0. RDS gives microseconds for all.
std::uint32_t timestamp_form(int option) {
  const bool is_new = option == SO_TIMESTAMP_NEW || option == SO_TIMESTAMPNS_NEW;
  const bool is_ns = option == SO_TIMESTAMPNS_OLD || option == SO_TIMESTAMPNS_NEW;
  if (option != SO_TIMESTAMP_OLD && !is_new && !is_ns)
    return 0;
  return annotation::timestamp | (is_new ? annotation::timestamp_is_new : 0U) |
         (is_ns ? annotation::timestamp_is_ns : 0U);
}

int set_timestamp(channel::header& state, int option, option_value value) {
  return value.as<int>([&](int wanted) {
    const auto form = wanted != 0 ? timestamp_form(option) : 0;
    set_annotation(state, timestamp_bits & ~form, false);
    return set_annotation(state, form, true);
  });
}

int set_zero_copy(channel::header& state, int wanted) {
  if (wanted != 0 && wanted != 1)
    return fail(EINVAL, "SO_ZEROCOPY must be 0 or 1");
  return set_annotation(state, annotation::completions, wanted != 0);
}

/// Linux says EFAULT for these.
int wrong_value(std::string_view complaint) {
  return fail(EFAULT, complaint);
}

int set_trace(channel::header& state, option_value value) {
  if (value.length != sizeof(rds_rx_trace_so))
    return wrong_value("the option's value is not a struct rds_rx_trace_so");
  return value.as<rds_rx_trace_so>([&state](rds_rx_trace_so wanted) {
    if (wanted.rx_traces > RDS_MSG_RX_DGRAM_TRACE_MAX ||
        std::ranges::any_of(std::span{wanted.rx_trace_pos, wanted.rx_traces},
                            [](int point) { return point >= RDS_MSG_RX_DGRAM_TRACE_MAX; }))
      return wrong_value("there are only three trace points, 0 to 2");
    state.trace_points = std::bit_cast<std::uint32_t>(wanted);
    return set_annotation(state, annotation::latency_trace, wanted.rx_traces != 0);
  });
}

int set_monitor(client_socket& socket, option_value value) {
  auto& monitors = socket.state().monitors_congestion;
  const bool was_on = monitors != 0;
  if (value.store_in(monitors) != 0)
    return -1;
  if (!was_on || monitors == 0)
    socket.receiving().take_cleared_ports();
  return 0;
}

int set_transport(client_socket& socket, option_value value) {
  if (socket.state().chosen_transport != 0 || socket.bound())
    return fail(EOPNOTSUPP, "the socket has its transport already");
  if (value.length != sizeof(int))
    return fail(EINVAL, "the transport must be an int");
  return value.as<int>([&socket](int wanted) {
    if (wanted != RDS_TRANS_IB && wanted != RDS_TRANS_TCP)
      return fail(wanted == RDS_TRANS_GAP ? ENOPROTOOPT : EINVAL, "there is no such transport");
    socket.state().chosen_transport = static_cast<std::uint32_t>(wanted) + 1;
    return 0;
  });
}

/// No socket has a memory region, so these fail as on Linux's TCP transport.
template <class Arguments>
int refuse_region(const client_socket& socket, option_value value) {
  if (value.length != sizeof(Arguments))
    return fail(EINVAL, "the option's value has the wrong size");
  return value.as<Arguments>([&socket](const Arguments& /*ignored*/) {
    if (std::is_same_v<Arguments, rds_free_mr_args>)
      return fail(EINVAL, "the socket has no memory region");
    return socket.bound() ? fail(EOPNOTSUPP, "one-sided RDMA is not supported")
                          : fail(ENOTCONN, "the socket is not bound");
  });
}

std::optional<int> set_rds_option(client_socket& socket, int option, option_value value) {
  switch (option) {
  case RDS_GET_MR:
    return refuse_region<rds_get_mr_args>(socket, value);
  case RDS_GET_MR_FOR_DEST:
    return refuse_region<rds_get_mr_for_dest_args>(socket, value);
  case RDS_FREE_MR:
    return refuse_region<rds_free_mr_args>(socket, value);
  case RDS_RECVERR:
    return value.store_in(socket.state().wants_rdma_errors);
  case RDS_CONG_MONITOR:
    return set_monitor(socket, value);
  case SO_RDS_TRANSPORT:
    return set_transport(socket, value);
  case SO_RDS_MSG_RXPATH_LATENCY:
    return set_trace(socket.state(), value);
  case SO_TIMESTAMP_OLD:
  case SO_TIMESTAMP_NEW:
    return value.length == sizeof(int) ? set_timestamp(socket.state(), option, value)
                                       : wrong_value("the option's value is not an int");
  default:
    return std::nullopt;
  }
}

int set_tos(client_socket& socket, std::uint8_t wanted) {
  auto& state = socket.state();
  const auto traffic_class = wanted;
  if (socket.is_compatible()) {
    const int transport = transport_of(socket);
    if (transport != RDS_TRANS_IB && transport != RDS_TRANS_TCP)
      return fail(ENOTTY, "a type of service needs the RDMA or the TCP transport");
    wanted = transport == RDS_TRANS_TCP ? 0 : wanted;
  }
  if (state.tos != 0 || state.send.slots_used != 0)
    return fail(EINVAL, "the type of service can be set once, before the first send");
  state.tos = wanted;
  if (state.has_named_class == 0)
    state.chosen_class = traffic_class;
  return 0;
}

int control_socket(client_socket& socket, unsigned request, void* argument) {
  auto* tos = static_cast<std::uint8_t*>(argument);
  switch (request) {
  case SIOCRDSSETTOS:
  case SIOCRDSGETTOS:
    if (!is_plausible(tos))
      return fail(EFAULT, "the type of service is a bad pointer");
    if (request == SIOCRDSSETTOS)
      return set_tos(socket, *tos);
    *tos = socket.state().tos;
    return 0;
  case SIOCINQ: // The descriptor would answer these, about tokens and ballast.
  case SIOCOUTQ:
  case SIOCATMARK:
    return fail(ENOTTY, "the socket does not take this request");
  default:
    const int answer = ioctl(socket.fd(), request, argument);
    return answer >= 0 ? answer : fail(system_failure("the request has failed"));
  }
}

} // namespace

int transport_of(const client_socket& socket) {
  if (const auto chosen = socket.state().chosen_transport.load(); chosen != 0)
    return static_cast<int>(chosen) - 1;
  const auto bound = socket.bound();
  if (!bound)
    return RDS_TRANS_NONE;
  if (bound->address.is_loopback())
    return loopback_transport;
  return socket.state().bound_has_rdma != 0 ? RDS_TRANS_IB : RDS_TRANS_TCP;
}

std::optional<int> set_linux_option(client_socket& socket, int level, int option,
                                    option_value value) {
  if (level == SOL_SOCKET && timestamp_form(option) != 0)
    return set_timestamp(socket.state(), option, value);
  if (level == SOL_SOCKET && option == SO_ZEROCOPY)
    return value.as<int>(std::bind_front(set_zero_copy, std::ref(socket.state())));
  return level == SOL_RDS ? set_rds_option(socket, option, value) : std::nullopt;
}

std::optional<int> get_linux_option(client_socket& socket, int level, int option,
                                    option_buffer out) {
  const auto annotations = socket.state().annotations.load();
  if (level == SOL_SOCKET && timestamp_form(option) != 0)
    return out.give<int>((annotations & timestamp_bits) == timestamp_form(option));
  if (level == SOL_SOCKET && option == SO_ZEROCOPY)
    return out.give<int>((annotations & annotation::completions) != 0);
  if (level != SOL_RDS)
    return std::nullopt;
  if (option >= RDS_INFO_FIRST && option <= RDS_INFO_LAST)
    return get_kernel_info(socket, option, out);
  if (option == RDS_RECVERR)
    return out.give(socket.state().wants_rdma_errors.load());
  if (option == SO_RDS_TRANSPORT)
    return out.give(transport_of(socket));
  if (option == RDS_CONG_MONITOR && !socket.is_compatible()) // Linux cannot read it back.
    return out.give(socket.state().monitors_congestion.load());
  return std::nullopt;
}

} // namespace rdsd::client

int rds_ioctl(int fd, unsigned long request, void* argument) {
  using namespace rdsd::client;
  return with_socket(fd, [&](client_socket& socket) {
    return control_socket(socket, static_cast<unsigned>(request), argument);
  });
}
