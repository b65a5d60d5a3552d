#include "actors/runtime/actor_loop.hpp"

#include <caf/actor.hpp>
#include <caf/logger.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/send.hpp>

#include <algorithm>

namespace rdsd::rt {
namespace {

/// So that a storm of messages cannot starve I/O.
constexpr std::size_t messages_per_turn = 1024;

} // namespace

void actor_loop::exec_later(caf::resumable* job) {
  // Spawning leaves the calling thread a reference to CAF's logger. The system could not end while
  // a thread of an embedding program still had one.
  CAF_SET_LOGGER_SYS(nullptr);
  deliver({static_cast<caf::scheduled_actor*>(job)->ctrl(), false}, nullptr);
}

void actor_loop::deliver(caf::strong_actor_ptr to, caf::mailbox_element_ptr mail) {
  if (is_current()) {
    ready_.push_back({std::move(to), std::move(mail)});
    return;
  }
  inbox_.add({{std::move(to), std::move(mail)}});
  wake();
}

void actor_loop::post(std::function<void()> task) {
  inbox_.add({.task = std::move(task)});
  wake();
}

void actor_loop::take_inbox() {
  inbox_.take_all([this](posted& each) {
    messages_from_outside.add(1);
    if (!each.task)
      ready_.push_back(std::move(each.content));
    else if (!is_halted())
      each.task();
  });
}

void actor_loop::admit(caf::strong_actor_ptr actor, std::string_view kind) {
  const auto id = actor->id();
  residents_.emplace(id, resident{std::move(actor), kind});
}

void actor_loop::run_first() {
  const auto [to, mail] = std::move(ready_.front());
  ready_.pop_front();
  auto& actor = *static_cast<caf::scheduled_actor*>(to->get());
  if (mail)
    actor.activate(this, *mail); // It does nothing if the actor has ended.
  else if (actor.resume(this, messages_per_turn) == caf::resumable::resume_later)
    ready_.push_back({to});
}

void actor_loop::run_one(std::size_t index) {
  const auto oldest = std::ranges::find(ready_, ready_.at(index).to, &parcel::to);
  std::rotate(ready_.begin(), oldest, std::next(oldest));
  run_first();
}

bool actor_loop::run_actors() {
  std::size_t handled = 0;
  for (; handled < messages_per_turn && !ready_.empty(); ++handled)
    run_first();
  messages.add(handled);
  return handled != 0;
}

std::size_t actor_loop::count(std::string_view kind) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      residents_, [kind](const auto& entry) { return entry.second.kind == kind; }));
}

void actor_loop::kill(std::string_view kind, std::size_t index) {
  for (const auto& [id, each] : residents_)
    if (each.kind == kind && index-- == 0)
      caf::anon_send_exit(each.actor, caf::exit_reason::kill);
}

bool actor_loop::wind_down() {
  enter();
  set_halted(true);
  take_inbox();
  for (const auto& [id, each] : residents_)
    caf::anon_send_exit(each.actor, caf::exit_reason::kill);
  const bool busy = !ready_.empty();
  for (auto left = ready_.size(); left > 0; --left)
    run_first();
  set_halted(false);
  leave();
  return busy;
}

} // namespace rdsd::rt
