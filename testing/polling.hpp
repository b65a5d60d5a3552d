#pragma once

namespace rdsd::sim {

/// Whether the process's calls of `poll` come to this library. They do not if the loader meets the
/// C library first.
bool has_replaced_polling();

} // namespace rdsd::sim
