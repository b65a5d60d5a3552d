#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <map>

namespace rdsd {

/// Which of a node's loops serves a socket or a peer's address. Each kind takes the loops in turn,
/// as they are first asked for, and keeps its own.
class placement {
public:
  /// Further addresses get a loop by their last byte, and are not remembered.
  static constexpr std::size_t max_addresses = 65536;

  explicit placement(std::size_t loops = 1) : loops_(loops) {}

  std::size_t of(const ip_address& peer) {
    if (peers_.size() >= max_addresses && !peers_.contains(peer))
      return peer.bytes.back() % loops_;
    if (const auto hint = expected_.extract(peer))
      suggest(peer, hint.mapped());
    return choose(peers_, peer, next_for_peer_);
  }

  /// Has `peer` served by `loop`, unless it has a loop already.
  void suggest(const ip_address& peer, std::size_t loop) {
    if (loops_ > 1 && peers_.size() < max_addresses)
      peers_.try_emplace(peer, loop);
  }

  /// The same for an address that may never be asked for. It takes no room from those that are,
  /// and `stop_expecting` leaves no trace of it.
  void expect(const ip_address& peer, std::size_t loop) {
    if (loops_ > 1 && !peers_.contains(peer))
      expected_[peer] = loop;
  }
  void stop_expecting(const ip_address& peer) { expected_.erase(peer); }

  std::size_t of(socket_id socket) { return choose(sockets_, socket, next_for_socket_); }
  void forget(socket_id socket) { sockets_.erase(socket); }

private:
  template <class Key>
  std::size_t choose(std::map<Key, std::size_t>& known, const Key& key, std::size_t& next) const {
    if (loops_ == 1)
      return 0;
    const auto [entry, is_new] = known.try_emplace(key, next % loops_);
    next += is_new ? 1 : 0;
    return entry->second;
  }

  std::size_t loops_;
  std::map<ip_address, std::size_t> peers_;
  std::map<ip_address, std::size_t> expected_;
  std::map<socket_id, std::size_t> sockets_;
  std::size_t next_for_peer_ = 0;
  std::size_t next_for_socket_ = 0;
};

} // namespace rdsd
