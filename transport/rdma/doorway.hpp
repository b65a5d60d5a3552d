#pragma once

#include "api/base/address.hpp"

#include <functional>
#include <list>
#include <map>
#include <memory>

namespace rdsd::rdma {

/// Says when a new link may have queues and buffers, so that a device's memory follows the number
/// of peers, and not that of attempts to connect. Two kinds wait their turn: *strangers*, which
/// were accepted and are in no group yet, and links that *overlap* another between the same two
/// addresses, as when both ends dial or the last link is still being detached.
class doorway {
public:
  /// The local address and the remote one.
  using path = std::pair<ip_address, ip_address>;

  /// One link's place. Keep it for as long as the link has buffers.
  class ticket {
  public:
    /// `on_admitted` is called if the link is let in later. It must not touch any ticket.
    ticket(std::shared_ptr<doorway> door, path between, bool is_stranger,
           std::function<void()> on_admitted);
    ticket(const ticket&) = delete;
    ticket& operator=(const ticket&) = delete;
    ~ticket();

    bool is_admitted() const { return is_admitted_; }
    bool is_stranger() const { return is_stranger_; }
    /// The link, which was admitted, is in a group.
    void vouch();
    /// It has waited long enough for overlaps to end. They may be waiting for it at another node.
    void insist();

  private:
    friend class doorway;

    std::shared_ptr<doorway> door_;
    path between_;
    std::function<void()> on_admitted_;
    bool is_stranger_;
    bool is_admitted_ = false;
    bool insists_ = false;
  };

private:
  bool try_to_admit(ticket& next);
  void admit_waiting();

  std::list<ticket*> waiting_;
  std::map<path, std::size_t> links_on_;
  std::size_t links_ = 0;
  std::size_t strangers_ = 0;
};

} // namespace rdsd::rdma
