#pragma once

#include "actors/node_context.hpp"
#include "api/base/partition.hpp"
#include "api/base/question.hpp"
#include "transport/protocol/question_budget.hpp"

namespace rdsd {

/// Who has put a question to the node, and the way back. It may be kept, and used on any loop.
struct asker {
  endpoint from;
  /// The node's own address to which the question came.
  ip_address asked;
  socket_id socket{};
  membership member;
  /// Set only for a socket of this node.
  std::optional<user_id> local_user;
  std::variant<connection_actor, socket_actor> way_back;

  /// An answer is dropped if too many are waiting, or if the daemon ends before it has arrived.
  void answer(service_header header, byte_view body) const;
  /// Answers without a body.
  void decline(service_header header, answer_status why) const;
};

struct question {
  service_header header;
  std::vector<std::byte> body;
  asker by;
};

/// The part of the node actor that takes what arrives at `service_port`, as a socket would, and
/// hands each question to its service.
class service_desk {
public:
  /// Runs in the node actor. The same question may come more than once.
  using handler = std::function<void(question)>;

  explicit service_desk(node_context& node) : node_(node) {}

  void serve(service_kind service, handler take) { services_[service] = std::move(take); }

  /// These fill in the parcel's verdict.
  void take(delivery& parcel);
  void take(local_offer& parcel, user_id sender);

private:
  void hear(const asker& by, byte_view datagram);

  node_context& node_;
  question_budget budget_;
  std::map<service_kind, handler> services_;
};

} // namespace rdsd
