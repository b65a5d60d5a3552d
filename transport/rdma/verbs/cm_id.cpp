#include "transport/rdma/verbs/cm_id.hpp"

#include "transport/rdma/kernel_terms.hpp"
#include "transport/rdma/terms.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>

namespace rdsd::rdma {
namespace {

constexpr int listen_backlog = 1024;
/// Soft-RoCE takes 7 to mean for ever, and would never report a dead peer.
constexpr std::uint8_t retry_count = 6;
/// For ever: a kernel has no credits, and relies on that while its receiver is not ready.
constexpr std::uint8_t kernel_unready_retries = 7;
/// 4.096 us times 2 to this power, 268 ms, before each of those retries.
constexpr std::uint8_t ack_timeout_exponent = 16;
/// The kernel's answers when nobody listens on the port, and when somebody does at other addresses.
constexpr int invalid_service_id = 8;
constexpr int consumer_reject = 28;

failure no_device_for(const ip_address& address) {
  return {ENODEV, "no RDMA device has the address " + to_string(address)};
}

int in_milliseconds(std::chrono::milliseconds timeout) {
  return static_cast<int>(std::clamp<std::int64_t>(timeout.count(), 1, INT_MAX));
}

void reject_on(rdma_cm_id* id, byte_view private_data) {
  rdma_reject(id, private_data.data(), static_cast<std::uint8_t>(private_data.size()));
}

endpoint endpoint_of(const sockaddr* name) {
  return endpoint::from(name, sizeof(sockaddr_in6)).value_or(endpoint{});
}

} // namespace

failure cm_event::as_failure() const {
  const int code = status < 0 ? -status : EHOSTUNREACH;
  switch (type) {
  case RDMA_CM_EVENT_ADDR_ERROR:
  case RDMA_CM_EVENT_ROUTE_ERROR:
    return system_failure("no RDMA route to the peer", code);
  case RDMA_CM_EVENT_UNREACHABLE:
  case RDMA_CM_EVENT_CONNECT_ERROR:
    return system_failure("cannot connect over RDMA", code);
  case RDMA_CM_EVENT_REJECTED:
    if (const auto reason = parse_rejection(private_data); !reason.empty())
      return {ECONNREFUSED, "the peer refused RDMA: " + reason};
    if (status == invalid_service_id || status == consumer_reject || status == -ECONNREFUSED)
      return {ECONNREFUSED, "the peer does not listen for RDMA links"};
    return {ECONNREFUSED, fmt::format("the peer refused RDMA with reason code {}", status)};
  case RDMA_CM_EVENT_DISCONNECTED:
    return {ECONNRESET, "closed by the peer"};
  case RDMA_CM_EVENT_DEVICE_REMOVAL:
    return device_was_removed();
  case RDMA_CM_EVENT_ADDR_CHANGE:
    return {ENETRESET, "the address moved to another RDMA device"};
  default:
    return {EIO, fmt::format("unexpected {}", rdma_event_str(type))};
  }
}

result<std::shared_ptr<cm_id>> cm_id::listen(const endpoint& where, cm_dialect dialect) {
  const std::string what = dialect == cm_dialect::sidr ? "SIDR requests" : "RDMA links";
  const auto action = "cannot listen for " + what + " at " + to_string(where);
  auto made = bound_to(where, dialect);
  // The kernel reports a clash with or of a wildcard as it does an address that is not ours.
  if (!made && made.error().code == EADDRNOTAVAIL && bound_to({where.address, 0}))
    return system_failure(action, EADDRINUSE);
  if (made && rdma_listen((*made)->get(), listen_backlog) != 0)
    return system_failure(action);
  if (made)
    (*made)->dialect_ = dialect;
  return made;
}

result<std::shared_ptr<cm_id>> cm_id::dial(const ip_address& from, const endpoint& to,
                                           std::chrono::milliseconds timeout, cm_dialect dialect) {
  auto made = bound_to({from, 0}, dialect);
  if (!made)
    return made;
  (*made)->dialect_ = dialect;
  // A peer on this machine whose address has no device would otherwise just never answer.
  if (const auto probe = bound_to({to.address, 0}); !probe && probe.error().code == ENODEV)
    return probe.error();
  auto name = to.to_socket_address();
  if (rdma_resolve_addr((*made)->get(), nullptr, name.get(), in_milliseconds(timeout)) != 0)
    return system_failure("no RDMA route to the peer");
  return made;
}

result<> cm_id::set_service_type(std::uint8_t tos) {
  if (rdma_set_option(get(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) != 0)
    return system_failure("cannot set the TOS of an RDMA link");
  return {};
}

result<> cm_id::resolve_route(std::chrono::milliseconds timeout) {
  if (rdma_resolve_route(get(), in_milliseconds(timeout)) != 0)
    return system_failure("no RDMA route to the peer");
  return {};
}

result<> cm_id::connect(byte_view private_data) {
  auto parameters = prepare_connection(private_data, false);
  if (rdma_connect(get(), &parameters) != 0)
    return system_failure("cannot connect over RDMA");
  return {};
}

result<> cm_id::accept(byte_view private_data) {
  auto parameters = prepare_connection(private_data, true);
  if (rdma_accept(get(), &parameters) != 0)
    return system_failure("cannot accept an RDMA link");
  return {};
}

void cm_id::reject(byte_view private_data) {
  reject_on(get(), private_data);
}

result<std::optional<cm_event>> cm_id::next_event() {
  rdma_cm_event* original = nullptr;
  errno = 0;
  if (rdma_get_cm_event(channel_.get(), &original) != 0) {
    if (errno == EAGAIN || errno == EINTR)
      return std::optional<cm_event>{};
    return system_failure("cannot read RDMA connection events");
  }
  // Declared first, because destroying or moving an id waits until its events are acknowledged.
  id_handle requested{original->event == RDMA_CM_EVENT_CONNECT_REQUEST ? original->id : nullptr};
  verbs_handle<rdma_cm_event, rdma_ack_cm_event> unacknowledged{original};
  // Where librdmacm itself has failed over an event, the status is that of its call.
  cm_event copy{original->event, original->status == -1 && errno != 0 ? -errno : original->status};
  // `param.ud`, which SIDR has, begins with the same two fields.
  if (const auto* data = static_cast<const std::byte*>(original->param.conn.private_data))
    copy.private_data.assign(data, data + original->param.conn.private_data_len);
  unacknowledged.reset();
  if (!requested)
    return std::optional{std::move(copy)};
  if (auto adopted = adopt(std::move(requested)))
    copy.request = std::move(*adopted);
  else
    copy.turned_away = adopted.error();
  return std::optional{std::move(copy)};
}

endpoint cm_id::local() const {
  return endpoint_of(rdma_get_local_addr(get()));
}

endpoint cm_id::remote() const {
  return endpoint_of(rdma_get_peer_addr(get()));
}

result<std::shared_ptr<cm_id>> cm_id::with_channel() {
  auto made = std::make_shared<cm_id>();
  made->channel_.reset(rdma_create_event_channel());
  if (!made->channel_ || fcntl(made->descriptor(), F_SETFL, O_NONBLOCK) != 0)
    return system_failure("cannot open the RDMA connection manager");
  return made;
}

result<std::shared_ptr<cm_id>> cm_id::bound_to(const endpoint& where, cm_dialect dialect) {
  // The kernel would take a loopback address for a wildcard.
  if (where.address.is_loopback())
    return no_device_for(where.address);
  auto made = with_channel();
  if (!made)
    return made;
  rdma_cm_id* id = nullptr;
  const auto space = dialect == cm_dialect::sidr ? RDMA_PS_UDP : RDMA_PS_TCP;
  if (rdma_create_id((*made)->channel_.get(), &id, nullptr, space) != 0)
    return system_failure("cannot open the RDMA connection manager");
  (*made)->id_.reset(id);
  int one_family = 1;
  auto name = where.to_socket_address();
  if (rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family, sizeof(int)) == 0 &&
      rdma_bind_addr(id, name.get()) == 0) {
    const auto claimed = (*made)->claim_device();
    if (claimed)
      return made;
    return claimed.error().code == ENODEV ? no_device_for(where.address) : claimed.error();
  }
  const int code = errno;
  if (code == ENODEV)
    return no_device_for(where.address);
  return system_failure("cannot bind " + to_string(where) + " for RDMA", code);
}

result<std::shared_ptr<cm_id>> cm_id::adopt(id_handle requested) const {
  const auto turn_away = [this](rdma_cm_id* id, const failure& cause) {
    const auto reason = encode_rejection(cause.text);
    if (dialect_ != cm_dialect::sidr) // For that, destroying the id is enough.
      reject_on(id, dialect_ == cm_dialect::kernel ? kernel_rejection() : reason);
    return cause;
  };
  auto made = with_channel();
  if (!made || rdma_migrate_id(requested.get(), (*made)->channel_.get()) != 0)
    return turn_away(requested.get(), {EMFILE, "the node is out of descriptors or memory"});
  (*made)->dialect_ = dialect_;
  (*made)->id_ = std::move(requested);
  if (const auto claimed = (*made)->claim_device(); !claimed)
    return turn_away((*made)->get(), claimed.error());
  return made;
}

result<> cm_id::claim_device() {
  if (get()->verbs == nullptr)
    return {};
  auto claim = device_claim::on(get()->verbs);
  if (!claim)
    return claim.error();
  claim_ = std::move(*claim);
  return {};
}

rdma_conn_param cm_id::prepare_connection(byte_view private_data, bool accepts) {
  const bool is_kernel = dialect_ == cm_dialect::kernel;
  // A kernel that dials allows one retry, which goes with the longer timeout in its request.
  std::uint8_t exponent = ack_timeout_exponent;
  if (dialect_ != cm_dialect::sidr && (!is_kernel || !accepts))
    rdma_set_option(get(), RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &exponent, sizeof exponent);
  return {.private_data = private_data.data(),
          .private_data_len = static_cast<std::uint8_t>(private_data.size()),
          .retry_count = retry_count,
          .rnr_retry_count = is_kernel ? kernel_unready_retries : retry_count};
}

} // namespace rdsd::rdma
