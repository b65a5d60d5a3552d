#pragma once

/// SIGINT, SIGTERM and SIGHUP ask a tool to settle its affairs. It gets five seconds for that, or
/// until the next such signal, and then dies of the signal as its parent expects.
namespace rdsd::cli::stop_signal {

/// Until this is called the signals end the process at once.
void start_catching();

/// Cheap enough to ask for every datagram.
bool was_caught();

/// Polls readable once a signal was caught.
int fd();

/// Ends the process by the signal that was caught, if there is one.
void die_if_caught();

} // namespace rdsd::cli::stop_signal
