#pragma once

#include "actors/runtime/loop.hpp"

#include <caf/actor_control_block.hpp>
#include <caf/execution_unit.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/resumable.hpp>

#include <deque>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace rdsd::rt {

/// A loop as CAF sees it: the execution unit of the actors that are pinned to it.
class actor_loop final : public loop, public caf::execution_unit {
public:
  explicit actor_loop(caf::actor_system& system) : execution_unit(&system) {}

  /// Whether the calling thread is this loop's.
  bool is_current() const { return current == this; }
  void enter() override { current = this; }
  static void leave() { current = nullptr; }

  /// CAF calls this, handing over one reference, when an actor is new or an idle one gets mail.
  void exec_later(caf::resumable* job) override;
  /// Mail from another thread. The inbox is the only thing that loops share.
  void post(caf::strong_actor_ptr to, caf::mailbox_element_ptr mail);

  /// The loop keeps an actor alive from its start until it quits.
  void admit(caf::strong_actor_ptr actor, std::string_view kind);
  void dismiss(caf::actor_id id) { residents_.erase(id); }

  std::size_t ready_count() const { return ready_.size(); }
  /// Lets the `index`th ready actor handle up to `messages` messages.
  void run_one(std::size_t index, std::size_t messages);

  std::size_t count(std::string_view kind) const;
  /// Ends the `index`th actor of a kind as a failure would.
  void kill(std::string_view kind, std::size_t index);
  /// One round of ending every actor, once no thread runs the loop. False if nothing was left.
  bool wind_down();

private:
  struct parcel {
    caf::resumable* job = nullptr;
    caf::strong_actor_ptr to;
    caf::mailbox_element_ptr mail;
  };
  struct resident {
    caf::strong_actor_ptr actor;
    std::string_view kind;
  };

  bool run_actors() override;
  bool has_ready_actors() const override { return !ready_.empty(); }
  void woken() override;
  void post(parcel item);

  static inline thread_local actor_loop* current = nullptr;

  std::deque<caf::resumable*> ready_;
  std::map<caf::actor_id, resident> residents_;
  std::mutex inbox_mutex_;
  std::vector<parcel> inbox_;
};

} // namespace rdsd::rt
