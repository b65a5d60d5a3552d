#pragma once

/// Heap that a daemon sets aside and never touches. When the system refuses an allocation, part of
/// this is freed and the allocation repeated, so that work in hand goes on. New work is refused
/// until the reserve has been made good.
namespace rdsd::memory_reserve {

/// Installs the process's new-handler, so it is not for a node that is embedded in a program.
void set_aside();

/// Tries to make it good first. True if none was set aside. Any thread may call it.
bool is_whole();

} // namespace rdsd::memory_reserve
