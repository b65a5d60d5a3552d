#include "api/client/annotations.hpp"

#include "api/client/control_messages.hpp"

#include <linux/rds.h>

#include <chrono>

namespace rdsd::client {
namespace {

using channel::annotation;

constexpr std::size_t completions_room = CMSG_SPACE(sizeof(rds_zcopy_cookies));

void add_timestamp(control_writer& out, std::int64_t wall_ns, bool is_new) {
  const auto microseconds = wall_ns / 1000;
  const std::array<std::int64_t, 2> parts{microseconds / 1'000'000, microseconds % 1'000'000};
  if (is_new)
    out.add(SOL_SOCKET, SO_TIMESTAMP_NEW, parts);
  else
    out.add(SOL_SOCKET, SO_TIMESTAMP_OLD, std::array<long, 2>{parts[0], parts[1]});
}

void add_trace(control_writer& out, const channel::arrival_time& time, rds_rx_trace_so wanted) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  // A header is read in one piece, so the first interval is empty.
  const std::array<std::int64_t, RDS_MSG_RX_DGRAM_TRACE_MAX> intervals{
      0, time.handling_ns, time.queued_ns == 0 ? 0 : now.count() - time.queued_ns};
  rds_cmsg_rx_trace trace;
  std::memset(&trace, 0, sizeof trace);
  trace.rx_traces = std::min<std::uint8_t>(wanted.rx_traces, intervals.size());
  for (std::size_t i = 0; i < trace.rx_traces; ++i) {
    trace.rx_trace_pos[i] = wanted.rx_trace_pos[i];
    const auto interval = intervals[wanted.rx_trace_pos[i] % intervals.size()];
    trace.rx_trace[i] = static_cast<std::uint64_t>(std::max<std::int64_t>(interval, 0));
  }
  out.add(SOL_RDS, RDS_CMSG_RXPATH_LATENCY, trace);
}

template <class T>
void make_notification(msghdr& message, int type, const T& value) {
  message.msg_namelen = 0;
  message.msg_flags = 0;
  control_writer{message, message.msg_controllen}.add(SOL_RDS, type, value);
}

} // namespace

void annotate(client_socket& socket, const channel::origin& from, msghdr& message,
              std::size_t control_capacity) {
  const auto wanted = socket.state().annotations.load();
  control_writer out{message, control_capacity};
  if ((wanted & annotation::sender_id) != 0) {
    if (out.room() >= CMSG_LEN(sizeof from.sender))
      out.add(SOL_RDS, RDSD_CMSG_SENDER_ID, from.sender);
    else
      message.msg_flags |= MSG_CTRUNC;
  }
  if ((wanted & annotation::timestamp) != 0 && from.time.queued_ns != 0)
    add_timestamp(out, from.time.queued_ns, (wanted & annotation::timestamp_is_new) != 0);
  if ((wanted & annotation::latency_trace) != 0)
    add_trace(out, from.time, std::bit_cast<rds_rx_trace_so>(socket.state().trace_points.load()));
  if ((wanted & annotation::completions) != 0 && out.room() >= completions_room) {
    rds_zcopy_cookies done{};
    done.num = socket.receiving().take_completions_beside(done.cookies);
    if (done.num != 0)
      out.add(SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, done);
  }
}

bool report_cleared_ports(client_socket& socket, msghdr& message) {
  const auto ports = socket.receiving().take_cleared_ports();
  if (ports == 0)
    return false;
  make_notification(message, RDS_CMSG_CONG_UPDATE, ports);
  return true;
}

bool report_completions(client_socket& socket, msghdr& message) {
  if (socket.state().receive.completed.size() == 0 || !is_plausible(message.msg_control) ||
      message.msg_controllen < completions_room)
    return false;
  rds_zcopy_cookies done{};
  done.num = socket.receiving().take_completions(done.cookies);
  if (done.num != 0)
    make_notification(message, RDS_CMSG_ZCOPY_COMPLETION, done);
  return done.num != 0;
}

} // namespace rdsd::client
