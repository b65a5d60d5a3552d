#pragma once

#include <string>

namespace rdsd::shim {

/// The path of the rdsd that was installed, or built, with this library.
std::string daemon_program();

} // namespace rdsd::shim
