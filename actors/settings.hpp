#pragma once

#include "actors/runtime/log.hpp"
#include "actors/user_limits.hpp"
#include "api/base/address.hpp"
#include "transport/protocol/classes/class_table.hpp"
#include "transport/protocol/links/link_health.hpp"
#include "transport/protocol/links/rails.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/security/admission.hpp"
#include "transport/security/partition_table.hpp"
#include "transport/security/read_protection.hpp"

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rdsd {

class keyring;
class management_keys;

enum class transport_choice : std::uint8_t { automatic, tcp, rdma };
enum class sidr_choice : std::uint8_t { automatic, on, off };

/// What the operator decides about a node. config/table.cpp names each setting, and says which can
/// change while the node runs.
struct node_settings {
  /// Empty for every local address.
  std::vector<ip_address> addresses;
  std::string socket_path;
  /// Its permissions, which say who may be a client.
  std::optional<unsigned> socket_mode;
  user_limits limits;
  transport_choice transport = transport_choice::automatic;
  std::uint16_t listen_port = tcp_port;
  /// Where to dial a peer over TCP, if not at its own address and the usual port.
  std::map<ip_address, endpoint> dial_instead;
  /// Empty if the node has no key. `keys` is what the file held when it was last read.
  std::string key_file;
  std::shared_ptr<const keyring> keys;
  /// `admission.needs_key` follows from this and `key_file`.
  bool key_optional = false;
  rdsd::admission admission;
  partition_table partitions;
  /// It has only links that TLS encrypts.
  bool requires_encryption = false;
  /// Empty while remote management is off. `management_keys` is what the file held.
  std::string management_key_file;
  std::shared_ptr<const rdsd::management_keys> management_keys;
  read_protection protection = read_protection::all;
  std::string description;
  /// Accepted links that may await adoption at once. Further ones are closed on arrival.
  std::size_t max_strangers = 1024;
  /// For a link to connect and exchange hellos.
  std::chrono::milliseconds connect_timeout{3000};
  /// Where a peer's advertised addresses may be dialed, besides on our rails' own subnets.
  std::vector<subnet> dial_subnets;
  /// How long a link may be silent while the peer answers on another, and how long all may be.
  std::chrono::milliseconds probe_timeout{200};
  std::chrono::milliseconds peer_timeout{5000};
  /// Between the probes of an idle link.
  std::chrono::milliseconds probe_interval{10'000};
  class_table classes;
  /// How many loops the node has, and the CPUs that they take turns to be pinned to, if any.
  std::size_t threads = 1;
  std::vector<unsigned> cpus;
  /// How long a loop polls after its last work, while that pays. A busy one never sleeps.
  std::chrono::microseconds poll_window{50};
  bool busy_poll = false;
  /// The most memory that RDMA links may register, all together.
  std::size_t rdma_memory_bytes = std::size_t{256} << 20;
  /// Whether RDMA links share a receive queue where the device has one.
  bool rdma_shared_receives = true;
  sidr_choice sidr = sidr_choice::automatic;
  /// Where a daemon serves Prometheus.
  std::optional<endpoint> metrics;
  /// Listen only on addresses that get bound, and exit after `idle_exit` without a client.
  bool on_demand = false;
  std::chrono::milliseconds idle_exit{5000};
  /// It holds for the whole process.
  std::optional<log::level> log_level;

  /// Whether a successor that nobody has configured must leave the node's sockets alone.
  bool is_guarded() const {
    return keys || !admission.allowed_peers.empty() || partitions != partition_table{};
  }

  /// Whether names may be asked for and answered over SIDR, which cannot authenticate.
  bool uses_sidr() const {
    return sidr == sidr_choice::automatic ? !keys : sidr == sidr_choice::on;
  }

  /// How often links are looked at while something is overdue on them.
  std::chrono::microseconds health_tick() const {
    return std::chrono::microseconds{probe_timeout} / link_health::ticks_to_answer;
  }
};

} // namespace rdsd
