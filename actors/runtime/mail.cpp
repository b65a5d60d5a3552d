#include "actors/runtime/mail.hpp"

#include <caf/sec.hpp>

#include <cstdlib>

namespace rdsd::rt::detail {

// CAF asks for these only for mail that no handler takes, which typed handles rule out.
caf::message any_mail::move_content_to_message() {
  std::abort();
}

caf::message any_mail::copy_content_to_message() const {
  std::abort();
}

caf::type_erased_value_ptr any_mail::copy(std::size_t /*position*/) const {
  std::abort();
}

std::uint32_t any_mail::type_token() const noexcept {
  return caf::make_type_token<any_mail>();
}

std::string any_mail::stringify(std::size_t /*position*/) const {
  return type_.name();
}

caf::error any_mail::load(std::size_t /*position*/, caf::deserializer& /*source*/) {
  return caf::sec::unknown_type;
}

caf::error any_mail::save(std::size_t /*position*/, caf::serializer& /*sink*/) const {
  return caf::sec::unknown_type;
}

} // namespace rdsd::rt::detail
