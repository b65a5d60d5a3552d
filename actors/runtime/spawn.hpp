#pragma once

#include "actors/runtime/actor_loop.hpp"
#include "actors/runtime/mail.hpp"
#include "actors/runtime/self.hpp"

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <optional>
#include <tuple>

namespace rdsd::rt {
namespace detail {

/// Logs why an actor failed, and returns the error that it exits with.
caf::error report_failure(std::string_view kind, const std::exception_ptr& thrown);

template <class State, class Handle, class... Args>
class pinned;

/// The CAF actor around a State. The State is made and destroyed on the actor's own loop.
/// Its handle is `actor_of<Messages...>`, spelt out because Clang cannot deduce through that alias.
template <class State, class... Messages, class... Args>
class pinned<State,
             caf::typed_actor<caf::typed_mpi<caf::detail::type_list<mail<Messages>>,
                                             caf::output_tuple<void>>...>,
             Args...>
    final : public actor_of<Messages...>::base {
public:
  using handle = actor_of<Messages...>;
  using base = typename handle::base;

  pinned(caf::actor_config& config, std::tuple<Args...>* arguments)
      : base(config), home_(static_cast<actor_loop&>(*config.host)),
        arguments_(std::move(*arguments)) {}

  /// This is the pinning: CAF would otherwise run the receiver wherever its sender runs.
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* /*sender*/) override {
    home_.deliver(this->ctrl(), std::move(element));
  }

  typename base::behavior_type make_behavior() override {
    home_.admit(this->ctrl(), State::kind);
    this->set_exception_handler([](caf::scheduled_actor*, std::exception_ptr& thrown) {
      return report_failure(State::kind, thrown);
    });
    const self<handle> me{*this, home_};
    if (!home_.is_halted())
      std::apply([&](Args&... each) { state_.emplace(me, std::move(each)...); }, *arguments_);
    arguments_.reset();
    using behavior = typename base::behavior_type;
    return {typename behavior::unsafe_init{},
            caf::behavior{caf::behavior::impl_ptr{new handlers{*this}, false}}};
  }

  void on_exit() override {
    state_.reset();
    arguments_.reset();
    home_.dismiss(this->id());
  }

private:
  /// Finds the handler by the address of the mail's type. CAF's own search compares their names.
  class handlers final : public caf::detail::behavior_impl {
  public:
    explicit handlers(pinned& owner) : owner_(owner) {}

    caf::match_case::result invoke(caf::detail::invoke_result_visitor& /*answer*/,
                                   caf::type_erased_tuple& got) override {
      const auto* type = got.type(0).second;
      const bool taken = ((type == &typeid(mail<Messages>) && take<Messages>(got)) || ...);
      return taken ? caf::match_case::match : caf::match_case::no_match;
    }

  private:
    template <class Message>
    bool take(caf::type_erased_tuple& got) {
      if (!owner_.home_.is_halted())
        owner_.state_->on(static_cast<mail<Message>&>(got).message);
      return true;
    }

    pinned& owner_;
  };

  actor_loop& home_;
  std::optional<std::tuple<Args...>> arguments_;
  std::optional<State> state_;
};

} // namespace detail

/// Starts a typed CAF actor on `home`. A State is a plain class with
///  - `handle`, an `actor_of` its messages, and `kind`, its name in logs;
///  - a constructor from `self<handle>` and `args`, which are moved (use `std::ref` to lend);
///  - `void on(Message&)` for each message.
/// An exception from any of these ends this actor alone.
template <class State, class... Args>
typename State::handle spawn(loop& home, Args... args) {
  auto& host = static_cast<actor_loop&>(home);
  caf::actor_config config{&host};
  std::tuple<Args...> arguments{std::move(args)...};
  using actor = detail::pinned<State, typename State::handle, Args...>;
  return host.system().spawn_class<actor, caf::no_spawn_options>(config, &arguments);
}

} // namespace rdsd::rt
