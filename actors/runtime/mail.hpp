#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/replies_to.hpp>
#include <caf/typed_actor.hpp>

#include <cstdlib>
#include <memory>
#include <type_traits>
#include <utility>

namespace rdsd::rt {

/// CAF 0.17 demands that messages can be copied. Ours move, so a copy is a bug and stops us.
template <class Message>
struct mail {
  Message content;

  explicit mail(Message&& from) : content(std::move(from)) {}
  mail(mail&&) noexcept = default;
  mail(const mail& /*unused*/) : content(never()) {}

private:
  [[noreturn]] static Message never() { std::abort(); }
};

/// A typed handle to an actor that takes these messages. CAF tries them in order, so the frequent
/// ones come first. A handle converts to any other with fewer messages.
template <class... Messages>
using actor_of = caf::typed_actor<caf::reacts_to<mail<Messages>>...>;

/// Sends without expecting an answer. Mail for an actor that has ended, or for none, is destroyed.
template <class Message, class... Signatures>
void tell(const caf::typed_actor<Signatures...>& to, Message message) {
  static_assert((std::is_same_v<Signatures, caf::reacts_to<mail<Message>>> || ...),
                "this actor does not take this message");
  if (to)
    to->enqueue(caf::make_mailbox_element(nullptr, caf::make_message_id(), {},
                                          mail<Message>{std::move(message)}),
                nullptr);
}

/// A message that is sent when its holder lets go of it, however that comes about: the holder may
/// have failed, or have ended before the mail with the envelope reached it. So whoever hands one
/// out hears back exactly once, with no timeout. It is how requests are answered and how actors
/// are supervised. Fill it with what should be said if nobody gets to say anything else.
template <class Message>
class envelope {
public:
  envelope() = default;
  envelope(actor_of<Message> to, Message content)
      : to_(std::move(to)), content_(std::move(content)) {}
  envelope(envelope&& other) noexcept
      : to_(std::exchange(other.to_, {})), content_(std::move(other.content_)) {}
  envelope& operator=(envelope&& other) noexcept {
    if (this != &other) {
      send();
      to_ = std::exchange(other.to_, {});
      content_ = std::move(other.content_);
    }
    return *this;
  }
  ~envelope() { send(); }

  explicit operator bool() const { return static_cast<bool>(to_); }
  Message& operator*() { return content_; }
  Message* operator->() { return &content_; }

  /// Sends it now. Later calls do nothing.
  void send() noexcept {
    if (to_)
      tell(std::exchange(to_, {}), std::move(content_));
  }

private:
  actor_of<Message> to_;
  Message content_{};
};

/// An envelope for code that knows nothing of actors: it is sent with the last reference.
template <class Message>
std::shared_ptr<void> sealed(std::type_identity_t<actor_of<Message>> to, Message content) {
  return std::make_shared<envelope<Message>>(std::move(to), std::move(content));
}

} // namespace rdsd::rt

template <class Message>
struct caf::allowed_unsafe_message_type<rdsd::rt::mail<Message>> : std::true_type {};
