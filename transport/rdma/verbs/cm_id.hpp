#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "transport/rdma/verbs/device_claim.hpp"
#include "transport/rdma/verbs/verbs_handle.hpp"

#include <rdma/rdma_cma.h>

#include <chrono>
#include <vector>

namespace rdsd::rdma {

class cm_id;

/// Who is at the other end: an rdsd node, the RDS of a Linux kernel, or one who has only a SIDR
/// request or reply to give, and needs no queue pair.
enum class cm_dialect : std::uint8_t { native, kernel, sidr };

/// A copy of an event, which has been acknowledged.
struct cm_event {
  rdma_cm_event_type type{};
  int status = 0;
  std::vector<std::byte> private_data;
  /// With a connection request: the new link's id, or why it has been rejected.
  std::shared_ptr<cm_id> request;
  failure turned_away;

  /// For an event that ends a link or a listener: why, in an operator's words.
  failure as_failure() const;
};

/// A connection-manager id with an event channel of its own, so that any loop can take it over.
/// No call waits for the network, except that `resolve_route` asks ibacm where that runs.
class cm_id {
public:
  /// `where` may be a wildcard, which covers its own family only.
  static result<std::shared_ptr<cm_id>> listen(const endpoint& where,
                                               cm_dialect dialect = cm_dialect::native);
  /// Starts to resolve `to`. ADDR_RESOLVED follows.
  static result<std::shared_ptr<cm_id>> dial(const ip_address& from, const endpoint& to,
                                             std::chrono::milliseconds timeout,
                                             cm_dialect dialect = cm_dialect::native);

  /// The TOS of a dialed link. It must precede `resolve_route`.
  result<> set_service_type(std::uint8_t tos);
  /// ROUTE_RESOLVED follows.
  result<> resolve_route(std::chrono::milliseconds timeout);
  /// Each needs a queue pair with receives posted. ESTABLISHED follows.
  result<> connect(byte_view private_data);
  result<> accept(byte_view private_data);
  void reject(byte_view private_data);

  /// Readable while there is an event.
  int descriptor() const { return channel_->fd; }
  result<std::optional<cm_event>> next_event();

  rdma_cm_id* get() const { return id_.get(); }
  bool has_lost_device() const { return claim_ && claim_->is_removed(); }
  cm_dialect dialect() const { return dialect_; }
  endpoint local() const;
  endpoint remote() const;

private:
  using id_handle = verbs_handle<rdma_cm_id, rdma_destroy_id>;

  static result<std::shared_ptr<cm_id>> with_channel();
  static result<std::shared_ptr<cm_id>> bound_to(const endpoint& where,
                                                 cm_dialect dialect = cm_dialect::native);
  /// Rejects the request if it fails.
  result<std::shared_ptr<cm_id>> adopt(id_handle requested) const;
  /// For an id that has just been bound to a device, or to none.
  result<> claim_device();
  rdma_conn_param prepare_connection(byte_view private_data, bool accepts);

  cm_dialect dialect_ = cm_dialect::native;
  std::shared_ptr<const device_claim> claim_;
  verbs_handle<rdma_event_channel, rdma_destroy_event_channel> channel_;
  id_handle id_;
};

} // namespace rdsd::rdma
