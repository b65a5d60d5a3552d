#pragma once

#include "actors/node_context.hpp"
#include "transport/protocol/links/link_path.hpp"

/// What the log, the events and the counters say of a group's links, in either dialect.
namespace rdsd {

/// Every user may read `how` in the event, so what is not theirs to know goes in `for_the_log`.
void report_link_up(node_context& node, const link_path& path, const std::string& how,
                    const std::string& for_the_log = {});
void report_link_end(node_context& node, const link_path& path, const std::string& cause,
                     bool is_fault);

} // namespace rdsd
