#include "testing/scheduler.hpp"

#include "testing/stage.hpp"

/// Null unless the program runs under ThreadSanitizer. That sees no lock from within `poll` or
/// `epoll_wait`, where a turn may pass, so it is told.
extern "C" [[gnu::weak]] void sanitizer_release(void* address) asm("__tsan_release");
extern "C" [[gnu::weak]] void sanitizer_acquire(void* address) asm("__tsan_acquire");

namespace rdsd::sim {
namespace {

/// Waking takes time, or programs that answer each other on one node would stop the clock.
constexpr scheduler::duration longest_wake{20};
/// So would a condition that gives the nodes work each time that it is asked.
constexpr unsigned most_rounds_at_once = 16;

struct program_killed {};

thread_local scheduler* own_scheduler = nullptr;

} // namespace

scheduler* scheduler::of_this_thread() {
  return own_scheduler;
}

void scheduler::begin() {
  [[maybe_unused]] static const int leaves_out_children =
      pthread_atfork(nullptr, nullptr, [] { own_scheduler = nullptr; });
  own_scheduler = this;
}

void scheduler::end() {
  while (!programs_.empty())
    kill(programs_.begin()->first);
  own_scheduler = nullptr;
}

bool scheduler::is_director() const {
  return own_scheduler == this && this_program == nullptr;
}

scheduler::time_point scheduler::now() const {
  return stage_.now();
}

scheduler::time_point scheduler::end_of_patience() const {
  return is_director() ? now() + patience_ : time_point::max();
}

int scheduler::wait(const condition& is_done, time_point until) {
  if (is_done())
    return 0;
  if (own_scheduler != this)
    return wait_as_bystander(is_done, until);
  if (this_program != nullptr)
    return wait_as_program(*this_program, is_done, until);
  if (until != time_point::max())
    return direct(is_done, until);
  return direct(is_done, end_of_patience()) == 0 ? 0 : EDEADLK;
}

int scheduler::direct(const condition& is_done, time_point until) {
  unsigned busy_rounds = 0;
  do {
    const bool was_busy = stage_.settle();
    const auto next_turn = review_waits();
    if (give_turn() || (was_busy && ++busy_rounds < most_rounds_at_once))
      continue;
    if (now() >= until)
      return is_done() ? 0 : ETIMEDOUT;
    stage_.skip_towards(std::min({until, next_turn, was_busy ? now() + longest_wake : until}));
    busy_rounds = 0;
  } while (!is_done());
  return 0;
}

int scheduler::wait_as_program(program& self, const condition& is_done, time_point until) {
  if (!self.is_killed) {
    self.is_done = &is_done;
    self.until = until > now() ? until : now() + time_to_wake();
    self.goes_on_at.reset();
    pass_turn(nullptr);
    await_turn(&self);
  }
  if (!self.is_killed)
    return self.verdict;
  // A destructor may wait too.
  if (std::exchange(self.is_unwinding, true) || std::uncaught_exceptions() != 0)
    return EDEADLK;
  throw program_killed{};
}

int scheduler::wait_as_bystander(const condition& is_done, time_point until) {
  for (;; std::this_thread::sleep_for(std::chrono::microseconds{200})) {
    stage_.settle();
    if (is_done())
      return 0;
    if (stage_.has_ended() || now() >= until)
      return stage_.has_ended() ? ENETDOWN : ETIMEDOUT;
  }
}

std::uint64_t scheduler::spawn(std::size_t node, std::function<void()> body) {
  auto& added = programs_[spawned_ + 1];
  added.node = node;
  added.goes_on_at = now() + time_to_wake();
  try {
    added.thread = std::thread{
        [this, &added, body = std::move(body)]() mutable { run_body(added, std::move(body)); }};
  } catch (...) {
    programs_.erase(spawned_ + 1);
    throw;
  }
  return ++spawned_;
}

void scheduler::run_body(program& self, std::function<void()> body) {
  own_scheduler = this;
  this_program = &self;
  await_turn(&self);
  try {
    if (!self.is_killed)
      body();
  } catch (...) {
    if (!self.is_killed && !failure_)
      failure_ = std::current_exception();
  }
  self.is_unwinding = true;
  body = nullptr; // What it has captured goes while it is still the program's turn.
  self.has_ended = true;
  own_scheduler = nullptr;
  pass_turn(nullptr);
}

void scheduler::kill(std::uint64_t id) {
  if (const auto found = programs_.find(id); found != programs_.end())
    found->second.is_killed = true;
  run_killed();
}

void scheduler::kill_all_on(std::size_t node) {
  for (auto& [id, each] : programs_)
    each.is_killed = each.is_killed || each.node == node;
  run_killed();
}

/// Those that a program kills end when that next waits.
void scheduler::run_killed() {
  while (is_director()) {
    const auto found =
        std::ranges::find_if(programs_, [](const auto& each) { return each.second.is_killed; });
    if (found == programs_.end())
      return;
    run(found->first);
  }
}

bool scheduler::is_paused(const program& which) const {
  bool paused = false;
  stage_.with([&](world& nodes, front_desk& /*desk*/) { paused = nodes.is_paused(which.node); });
  return paused;
}

scheduler::duration scheduler::time_to_wake() {
  duration drawn{1};
  stage_.with([&drawn](world& nodes, front_desk& /*desk*/) {
    drawn += duration{nodes.dice().below(longest_wake.count())};
  });
  return drawn;
}

scheduler::time_point scheduler::review_waits() {
  auto next = time_point::max();
  for (auto& [id, each] : programs_) {
    if (is_paused(each))
      continue;
    if (!each.goes_on_at && (*each.is_done)()) {
      each.goes_on_at = now() + time_to_wake();
      each.verdict = 0;
    } else if (!each.goes_on_at && now() >= each.until) {
      each.goes_on_at = now();
      each.verdict = ETIMEDOUT;
    }
    next = std::min(next, each.goes_on_at.value_or(each.until));
  }
  return next;
}

bool scheduler::has_ready_program() {
  review_waits();
  return std::ranges::any_of(programs_, [this](const auto& each) {
    return each.second.goes_on_at && !is_paused(each.second);
  });
}

bool scheduler::give_turn() {
  std::vector<std::uint64_t> due;
  for (const auto& [id, each] : programs_)
    if (each.goes_on_at && *each.goes_on_at <= now() && !is_paused(each))
      due.push_back(id);
  if (due.empty())
    return false;
  std::uint64_t chosen = 0;
  stage_.with([&](world& nodes, front_desk& /*desk*/) { chosen = nodes.dice().pick(due); });
  run(chosen);
  run_killed();
  return true;
}

void scheduler::run(std::uint64_t id) {
  auto& chosen = programs_.at(id);
  pass_turn(&chosen);
  await_turn(nullptr);
  if (chosen.has_ended) {
    chosen.thread.join();
    programs_.erase(id);
  }
}

void scheduler::pass_turn(program* to) {
  if (sanitizer_release != nullptr)
    sanitizer_release(&turn_);
  {
    const std::lock_guard lock{turn_mutex_};
    turn_ = to;
  }
  (to == nullptr ? director_has_turn_ : to->has_turn).notify_one();
}

void scheduler::await_turn(program* self) {
  const client::uncancellable to_the_end;
  std::unique_lock lock{turn_mutex_};
  (self == nullptr ? director_has_turn_ : self->has_turn).wait(lock, [&] { return turn_ == self; });
  if (sanitizer_acquire != nullptr)
    sanitizer_acquire(&turn_);
}

} // namespace rdsd::sim
