#pragma once

#include "actors/config/configuration.hpp"
#include "actors/management/attributes.hpp"
#include "actors/status.hpp"

#include <functional>

/// Checks a Set in full, so that carrying it out cannot fail half-way.
namespace rdsd::management {

struct mode_order {
  link_mode mode = link_mode::enabled;
  /// A link's id, or with 0 a rail.
  std::uint64_t link = 0;
  ip_address rail;
  std::size_t item = 0;
};

struct change_plan {
  /// Empty if the Set names no setting.
  std::optional<config::configuration> settings;
  /// What enables comes first, so that swapping two rails never leaves none.
  std::vector<mode_order> orders;
};

/// What a Set is checked against.
struct node_facts {
  /// Null where the settings are fixed.
  const config::configuration* given = nullptr;
  /// What the node would run with if these were its Sets, or why it cannot. EINPROGRESS
  /// means that it will know soon, and becomes `error::busy`.
  std::function<result<config::configuration>(config::layer)> try_sets;
  std::span<const rail> rails;
  std::span<const peer_status> peers;
  /// The orders for addresses, of the node's and of its peers'.
  address_modes modes;
  /// The peer that the Set has come from, if it has.
  std::optional<ip_address> came_from;
};

/// Whether a caller on another node may change it.
bool is_set_remotely(const config::setting& what);

or_refusal<change_plan> plan_changes(const request& asked, std::span<const attribute> named,
                                     const authority& caller, const node_facts& node);

} // namespace rdsd::management
