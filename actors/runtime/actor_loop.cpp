#include "actors/runtime/actor_loop.hpp"

#include <caf/actor.hpp>
#include <caf/send.hpp>

#include <algorithm>

namespace rdsd::rt {
namespace {

// Bounds on one turn, so that a storm of messages cannot starve I/O.
constexpr std::size_t jobs_per_turn = 256;
constexpr std::size_t messages_per_job = 64;

} // namespace

void actor_loop::exec_later(caf::resumable* job) {
  if (is_current())
    ready_.push_back(job);
  else
    post({.job = job});
}

void actor_loop::post(caf::strong_actor_ptr to, caf::mailbox_element_ptr mail) {
  post({.to = std::move(to), .mail = std::move(mail)});
}

void actor_loop::post(parcel item) {
  std::unique_lock lock{inbox_mutex_};
  inbox_.push_back(std::move(item));
  const bool first = inbox_.size() == 1;
  lock.unlock();
  if (first)
    wake();
}

void actor_loop::woken() {
  std::vector<parcel> taken;
  {
    const std::lock_guard lock{inbox_mutex_};
    taken.swap(inbox_);
  }
  for (auto& [job, to, mail] : taken) {
    if (job != nullptr)
      ready_.push_back(job);
    else
      to->enqueue(std::move(mail), this);
  }
}

void actor_loop::admit(caf::strong_actor_ptr actor, std::string_view kind) {
  const auto id = actor->id();
  residents_.emplace(id, resident{std::move(actor), kind});
}

void actor_loop::run_one(std::size_t index, std::size_t messages) {
  std::swap(ready_.front(), ready_[index]);
  caf::resumable* job = ready_.front();
  ready_.pop_front();
  if (job->resume(this, messages) == caf::resumable::resume_later)
    ready_.push_back(job);
  else
    intrusive_ptr_release(job);
}

bool actor_loop::run_actors() {
  const bool any = !ready_.empty();
  for (std::size_t i = 0; i < jobs_per_turn && !ready_.empty(); ++i)
    run_one(0, messages_per_job);
  return any;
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
  woken();
  for (const auto& [id, each] : residents_)
    caf::anon_send_exit(each.actor, caf::exit_reason::kill);
  const bool busy = !ready_.empty();
  for (auto left = ready_.size(); left > 0; --left)
    run_one(0, SIZE_MAX);
  set_halted(false);
  leave();
  return busy;
}

} // namespace rdsd::rt
