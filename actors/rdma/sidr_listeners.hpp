#pragma once

#include "actors/node_context.hpp"
#include "transport/rdma/verbs/cm_id.hpp"

#include <map>

namespace rdsd {

/// Where the first loop takes SIDR requests, which it hands to the node actor.
class sidr_listeners {
public:
  /// Past this many in a period, requests wait in the kernel, which rejects them if they pile up.
  static constexpr unsigned requests_per_period = 200;
  static constexpr std::chrono::milliseconds period{100};

  explicit sidr_listeners(node_context& node) : node_(node) {}

  /// It may be asked again at any time. Links do not depend on it, so a failure is only logged.
  void listen(const ip_address& address);
  void stop_listening(const ip_address& address);
  void drop_those_without_a_device();

private:
  struct listener {
    listener(sidr_listeners& all, std::shared_ptr<rdma::cm_id> listening);

    std::shared_ptr<rdma::cm_id> id;
    rt::watch watch;
  };

  void take_request(rdma::cm_id& listening);
  void watch_all(bool takes_requests);
  void log_failures();

  node_context& node_;
  std::map<ip_address, listener> listeners_;
  /// Each is emptied once it has been logged.
  std::map<ip_address, std::string> failures_;
  rt::clock::time_point period_began_;
  unsigned taken_ = 0;
  rt::timer complainer_{*node_.home, [this] { log_failures(); }};
  rt::timer pause_{*node_.home, [this] { watch_all(true); }};
};

} // namespace rdsd
