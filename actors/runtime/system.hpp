#pragma once

#include "actors/runtime/loop.hpp"

#include <memory>
#include <string_view>

namespace rdsd::rt {

/// A CAF actor system that runs on our own loops and starts no thread of its own.
/// Loop 0 belongs to the thread that makes the system; a thread has one system at a time.
class system {
public:
  explicit system(std::size_t loop_count = 1);
  system(const system&) = delete;
  system& operator=(const system&) = delete;
  ~system();

  loop& at(std::size_t index = 0);

  /// Runs loop 0 here and each other loop on a thread, until loop 0 is stopped. The others begin
  /// once loop 0 has handled the mail that it has. Each thread first calls `prepare` with its
  /// index.
  void run(const std::function<void(std::size_t)>& prepare = [](std::size_t /*index*/) {});
  /// Ends every actor that is left. Call it before destroying anything that actors refer to.
  void end_actors();

  /// For a simulation, which steps the loops by hand on one thread. The calls below act on the loop
  /// that was entered last.
  void enter(std::size_t index);
  /// How many messages wait, and letting the actor that one of them is for handle its oldest.
  std::size_t ready_count() const;
  void step(std::size_t index);
  /// How many actors of a kind there are, and making one of them fail.
  std::size_t count(std::string_view kind) const;
  void kill(std::string_view kind, std::size_t index);
  /// Ends every actor of `count` loops, from this one on.
  void kill_all(std::size_t count = 1);

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace rdsd::rt
