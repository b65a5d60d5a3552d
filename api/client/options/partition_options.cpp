#include "api/client/options/partition_options.hpp"

#include "api/base/partition.hpp"

#include <cstdlib>
#include <cstring>

namespace rdsd::client {
namespace {

static_assert(RDSD_PARTITION_SIZE == max_partition_choice_bytes + 1);
static_assert(RDSD_NO_PARTITION == no_membership.partition());

int choose_partition(client_socket& socket, std::string_view text, const std::string& action) {
  if (const auto choice = parse_partition_choice(text); !choice)
    return fail(EINVAL, action + ": " + choice.error().text);
  socket.state().partition_choice.store(text);
  return 0;
}

} // namespace

int set_partition(client_socket& socket, option_value value) {
  if (value.length != 0 && !is_plausible(value.bytes))
    return fail(EFAULT, "the option's value is a bad pointer");
  if (socket.bound())
    return fail(EINVAL, "cannot choose a partition: the socket is bound already");
  const auto* text = value.length == 0 ? "" : static_cast<const char*>(value.bytes);
  return choose_partition(socket, {text, strnlen(text, value.length)}, "cannot choose a partition");
}

int get_partition(const client_socket& socket, option_buffer out) {
  const auto& state = socket.state();
  const auto text = socket.bound() ? state.partition_name.load() : state.partition_choice.load();
  if (!is_plausible(out.length) || !is_plausible(out.bytes))
    return fail(EFAULT, "there is no buffer for the option");
  if (static_cast<int>(*out.length) < 0 || *out.length <= text.size())
    return fail(EINVAL, "the buffer for the option is too short");
  *out.length = static_cast<socklen_t>(text.size() + 1);
  std::memcpy(out.bytes, text.c_str(), *out.length);
  return 0;
}

int get_membership(const client_socket& socket, option_buffer out) {
  if (!socket.bound())
    return fail(ENOTCONN, "a socket is in no partition until it is bound");
  const auto& state = socket.state();
  return out.give(rds_membership{state.partition_number, state.partition_level, {}});
}

int choose_default_partition(client_socket& socket) {
  const char* setting = secure_getenv(partition_variable);
  if (setting == nullptr || !socket.state().partition_choice.load().empty())
    return 0;
  return choose_partition(socket, setting,
                          std::string{"cannot bind: "} + partition_variable + " is wrong");
}

} // namespace rdsd::client
