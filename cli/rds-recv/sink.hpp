#pragma once

#include <rdsd/types.hpp>

#include <span>

namespace rdsd::cli {

/// Where received datagrams go. A failure to write is thrown.
class sink {
public:
  virtual ~sink() = default;

  /// Where to put the next datagram. Any datagram fits.
  virtual std::span<char> room() = 0;
  /// Takes the datagram in `room()`.
  virtual void accept(const rds::received& datagram) = 0;
  /// Writes out what it has held back.
  virtual void flush() = 0;

  /// Whether it wants no more.
  virtual bool is_complete() const = 0;
  /// What it would lack if nothing more came, or empty if it expects no certain amount.
  virtual std::string shortfall() const = 0;
  /// The descriptor that it writes to.
  virtual int fd() const = 0;
};

} // namespace rdsd::cli
