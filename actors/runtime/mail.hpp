#pragma once

#include <caf/mailbox_element.hpp>
#include <caf/replies_to.hpp>
#include <caf/typed_actor.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace rdsd::rt {

namespace detail {

/// A mailbox element that holds one message. That never leaves the process and is never copied, so
/// it needs none of the code that CAF would generate for each type.
class any_mail : public caf::mailbox_element, public caf::type_erased_tuple {
public:
  explicit any_mail(const std::type_info& type) : type_(type) {}

  caf::type_erased_tuple& content() final { return *this; }
  const caf::type_erased_tuple& content() const final { return *this; }
  caf::message move_content_to_message() final;
  caf::message copy_content_to_message() const final;

  std::size_t size() const noexcept final { return 1; }
  std::uint32_t type_token() const noexcept final;
  caf::rtti_pair type(std::size_t /*position*/) const noexcept final { return {0, &type_}; }
  void* get_mutable(std::size_t /*position*/) final { return this; }
  const void* get(std::size_t /*position*/) const noexcept final { return this; }
  std::string stringify(std::size_t position) const final;
  caf::type_erased_value_ptr copy(std::size_t position) const final;
  caf::error load(std::size_t position, caf::deserializer& source) final;
  caf::error save(std::size_t position, caf::serializer& sink) const final;

private:
  const std::type_info& type_;
};

} // namespace detail

template <class Message>
struct mail final : detail::any_mail {
  explicit mail(Message&& from) : any_mail(typeid(mail)), message(std::move(from)) {}

  Message message;
};

/// A typed handle to an actor that takes these messages. It converts to any with fewer.
template <class... Messages>
using actor_of = caf::typed_actor<caf::reacts_to<mail<Messages>>...>;

/// Sends without expecting an answer. Mail for an actor that has ended, or for none, is destroyed.
template <class Message, class... Signatures>
void tell(const caf::typed_actor<Signatures...>& to, Message message) {
  static_assert((std::is_same_v<Signatures, caf::reacts_to<mail<Message>>> || ...),
                "this actor does not take this message");
  if (to)
    to->enqueue(caf::mailbox_element_ptr{new mail<Message>{std::move(message)}}, nullptr);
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
