#include "actors/group/group_reports.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"

namespace rdsd {
namespace {

std::string mark_remark(const link_path& path) {
  return path.dscp == 0 ? "" : fmt::format(", with DSCP {}", path.dscp);
}

} // namespace

void report_link_up(node_context& node, const link_path& path, const std::string& how,
                    const std::string& for_the_log) {
  node.counters.add(counter::links_established);
  log::info("peer {}: link up over {} from {}, {}{}{}", to_string(path.ends.remote),
            to_string(path.transport), to_string(path.ends.local), how, for_the_log,
            mark_remark(path));
  raise_link_event(node, node_event_kind::link_up, path, how + mark_remark(path));
}

void report_link_end(node_context& node, const link_path& path, const std::string& cause,
                     bool is_fault) {
  node.counters.add(counter::links_lost, is_fault ? 1 : 0);
  log::write(is_fault ? log::level::warning : log::level::info,
             fmt::format("peer {}: link {} over {} from {}{}: {}", to_string(path.ends.remote),
                         is_fault ? "lost" : "closed", to_string(path.transport),
                         to_string(path.ends.local), mark_remark(path), cause));
  raise_link_event(node, is_fault ? node_event_kind::link_lost : node_event_kind::link_closed, path,
                   cause + mark_remark(path));
}

} // namespace rdsd
