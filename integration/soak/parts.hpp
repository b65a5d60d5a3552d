#pragma once

#include "integration/soak/plan.hpp"
#include "integration/soak/scorecard.hpp"

/// Each part prints its tables and enters its targets. It throws if a step cannot be carried out.
namespace rdsd::soak {

void run_endurance(const plan& chosen, scorecard& score);
void run_scale(const plan& chosen, scorecard& score);
/// The benchmark's case of the 64 B rate over TLS.
void run_key_rate(const plan& chosen, scorecard& score);

} // namespace rdsd::soak
