#pragma once

#include "actors/node_context.hpp"
#include "actors/status/node_snapshot.hpp"

#include <functional>

/// Collecting the answers to a `status_request`.
namespace rdsd {

void add_part(node_status& status, status_part& part);
std::vector<loop_status> describe_loops(const node_context& node);

/// The actor that gathers one snapshot, for a reader within the process. `done` is called on the
/// first loop, unless the node ends before that.
void spawn_status_gatherer(node_context& first, user_ledger& clients,
                           std::function<void(node_snapshot)> done);

} // namespace rdsd
