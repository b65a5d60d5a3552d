#pragma once

#include "cli/common/program.hpp"

/// Each takes the arguments after its name.
namespace rdsd::cli {

tool status_command;
tool top_command;
tool doctor_command;
tool events_command;
tool errors_command;
tool congestion_command;
tool ping_command;
tool resolve_command;
tool services_command;
tool bench_command;
tool link_command;
tool get_command;
tool set_command;
tool unset_command;
tool clear_command;
tool reload_command;
tool reset_command;
tool run_command;
tool keygen_command;
tool shutdown_command;

} // namespace rdsd::cli
