#pragma once

#include "actors/runtime/loop.hpp"
#include "actors/runtime/mail.hpp"

#include <caf/actor_cast.hpp>

namespace caf {
class scheduled_actor;
}

namespace rdsd::rt {
namespace detail {
caf::actor_control_block* control_block_of(caf::scheduled_actor& actor);
void quit(caf::scheduled_actor& actor);
} // namespace detail

/// What an actor's state knows of its own actor. It is valid for as long as that state lives.
template <class Handle>
class self {
public:
  self(caf::scheduled_actor& actor, loop& home) : actor_(&actor), home_(&home) {}

  /// The same actor, seen through fewer of its messages.
  template <class Wider>
    requires std::is_convertible_v<Wider, Handle>
  self(const self<Wider>& wider) : actor_(wider.actor_), home_(wider.home_) {}

  Handle handle() const { return caf::actor_cast<Handle>(detail::control_block_of(*actor_)); }
  loop& home() const { return *home_; }
  clock::time_point now() const { return home_->now(); }

  /// Ends the actor once the current handler returns. Mail that is still queued is destroyed.
  void quit() const { detail::quit(*actor_); }

  template <class Message>
  void tell(Message message) const {
    rt::tell(handle(), std::move(message));
  }

  /// A callback for a timer or a watch, which sends this actor an empty `Message`.
  template <class Message>
  auto reminder() const {
    return [me = *this](auto... /*ignored*/) { me.tell(Message{}); };
  }

private:
  template <class>
  friend class self;

  caf::scheduled_actor* actor_;
  loop* home_;
};

} // namespace rdsd::rt
