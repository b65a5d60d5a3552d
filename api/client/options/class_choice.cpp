#include "api/client/options/class_choice.hpp"

#include "api/base/class_name.hpp"

#include <cstdlib>
#include <cstring>
#include <string>

namespace rdsd::client {
namespace {

static_assert(RDSD_MAX_CLASS_NAME == max_class_name_bytes);

int choose_class(client_socket& socket, std::string_view name) {
  if (!is_class_name(name))
    return fail(EINVAL, "cannot choose a class: " + std::string{class_name_rule});
  auto& state = socket.state();
  if (state.send.slots_used != 0)
    return fail(EINVAL, "cannot choose a class: the socket has sent already");
  const auto found = socket.ask(control::verb::find_class, {}, 0, name);
  if (!found)
    return fail(found.error());
  state.chosen_class = static_cast<std::uint8_t>(found->content.count);
  state.has_named_class = 1;
  return 0;
}

} // namespace

int set_class(client_socket& socket, option_value value) {
  if (!is_plausible(value.bytes))
    return fail(EFAULT, "the option's value is a bad pointer");
  const auto* text = static_cast<const char*>(value.bytes);
  return choose_class(
      socket, {text, strnlen(text, std::min<std::size_t>(value.length, max_class_name_bytes + 1))});
}

int get_class(const client_socket& socket, option_buffer out) {
  if (!is_plausible(out.length) || !is_plausible(out.bytes))
    return fail(EFAULT, "there is no buffer for the option");
  const auto told = socket.ask(control::verb::name_class, {}, socket.state().chosen_class);
  if (!told)
    return fail(told.error());
  const auto& text = told->content.text;
  const std::string name{text.data(), strnlen(text.data(), max_class_name_bytes)};
  if (static_cast<int>(*out.length) <= std::ssize(name))
    return fail(EINVAL, "the buffer for the option is too short");
  *out.length = static_cast<socklen_t>(name.size() + 1);
  std::memcpy(out.bytes, name.c_str(), *out.length);
  return 0;
}

int take_class_from_environment(int fd) {
  const char* name = secure_getenv("RDSD_CLASS");
  if (name == nullptr || *name == '\0')
    return 0;
  return with_socket(fd, [name](client_socket& socket) { return choose_class(socket, name); });
}

} // namespace rdsd::client
