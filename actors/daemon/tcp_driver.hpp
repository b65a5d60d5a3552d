#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

std::unique_ptr<link_driver> make_tcp_driver(rt::loop& home, node_context& node);

} // namespace rdsd
