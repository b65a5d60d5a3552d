#pragma once

#include "integration/bench/workload.hpp"

namespace rdsd::bench {

/// One run on loopback, in processes that are started for it alone. Throws if any of them fails.
figures try_rdsd(const workload& work);
figures try_zeromq(const workload& work);

/// Milliseconds from the start of a new daemon, on that side, until traffic resumes.
figures try_sender_restart(const workload& work);
figures try_receiver_restart(const workload& work);

/// While a stopped reader is flooded: another port's rate, as a percentage of its rate before, and
/// the most bytes that the receiving and the sending daemon had resident.
figures try_flood(const workload& work);

} // namespace rdsd::bench
