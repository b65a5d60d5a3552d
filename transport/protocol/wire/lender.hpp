#pragma once

#include "api/base/datagram.hpp"

#include <memory>

namespace rdsd {

/// Whole pages that stay mapped, and stay the same pages, until `life` expires.
struct lent_area {
  byte_view bytes;
  std::weak_ptr<const void> life;
};

/// Whom a packet borrows bytes from. They stay mapped for as long as it lives.
class lender {
public:
  virtual ~lender() = default;

  /// Where they lie, if a device may be set up to read there. Several lenders may share an area.
  virtual lent_area area() const { return {}; }
};

} // namespace rdsd
