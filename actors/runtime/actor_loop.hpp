#pragma once

#include "actors/runtime/inbox.hpp"
#include "actors/runtime/loop.hpp"

#include <caf/actor_control_block.hpp>
#include <caf/execution_unit.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/resumable.hpp>

#include <deque>
#include <map>
#include <string_view>

namespace rdsd::rt {

/// A loop as CAF sees it: the execution unit of the actors that are pinned to it. Their mail waits
/// in one plain queue, since a mailbox that any thread may write to would cost most of a hop.
class actor_loop final : public loop, public caf::execution_unit {
public:
  explicit actor_loop(caf::actor_system& system) : execution_unit(&system) {}

  /// CAF calls this, handing over one reference, when an actor is new or its own mailbox has mail.
  void exec_later(caf::resumable* job) override;
  /// Any thread may call it.
  void deliver(caf::strong_actor_ptr to, caf::mailbox_element_ptr mail);
  void post(std::function<void()> task) override;
  void take_inbox() override;

  /// The loop keeps an actor alive from its start until it quits.
  void admit(caf::strong_actor_ptr actor, std::string_view kind);
  void dismiss(caf::actor_id id) { residents_.erase(id); }

  std::size_t ready_count() const { return ready_.size(); }
  /// Lets the actor that the `index`th waiting message is for handle its oldest.
  void run_one(std::size_t index);
  std::size_t count(std::string_view kind) const;
  /// Ends the `index`th actor of a kind as a failure would.
  void kill(std::string_view kind, std::size_t index);
  /// One round of ending every actor, once no thread runs the loop. False if nothing was left.
  bool wind_down();

  bool has_inbox() const override { return !inbox_.is_empty(); }

private:
  /// Without mail, the actor is to be resumed.
  struct parcel {
    caf::strong_actor_ptr to;
    caf::mailbox_element_ptr mail;
  };
  struct posted {
    parcel content;
    std::function<void()> task;
  };
  struct resident {
    caf::strong_actor_ptr actor;
    std::string_view kind;
  };

  bool run_actors() override;
  bool has_ready_actors() const override { return !ready_.empty(); }
  void run_first();

  std::deque<parcel> ready_;
  std::map<caf::actor_id, resident> residents_;
  /// The only thing of a loop that other threads write to.
  inbox<posted> inbox_;
};

} // namespace rdsd::rt
