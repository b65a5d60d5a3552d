#include "actors/control/control_line.hpp"

#include "actors/os/linger_guard.hpp"
#include "api/base/unix_queue.hpp"

#include <sys/epoll.h>

#include <algorithm>

namespace rdsd {

control_line::control_line(rt::loop& home, unique_fd connection,
                           std::shared_ptr<user_account> account,
                           std::function<void(std::uint32_t)> on_request)
    : connection_(std::move(connection)),
      watch_(std::in_place, home, connection_.get(), EPOLLIN, std::move(on_request)),
      report_claim_(std::move(account), resource::reports) {}

control_line::~control_line() {
  watch_.reset();
  close_promptly(connection_);
}

unique_fd control_line::release() {
  watch_.reset();
  return std::move(connection_);
}

result<control_line::arrival> control_line::receive(std::unique_ptr<char[]>& room) const {
  const linger_guard guard;
  control::descriptors attached;
  constexpr std::size_t head = sizeof(control::request);
  constexpr std::size_t most = head + control::max_body_bytes;
  if (!room)
    room = std::make_unique_for_overwrite<char[]>(most);
  const auto size = control::receive_message(connection_.get(),
                                             std::as_writable_bytes(std::span{room.get(), most}),
                                             attached, MSG_DONTWAIT);
  if (!size)
    return size.error();
  arrival got{.size = *size, .body = {room.get() + head, std::clamp(*size, head, most) - head}};
  std::copy_n(room.get(), std::min(*size, head), reinterpret_cast<char*>(&got.asked));
  if (attached[0])
    got.shown = control::cookie_of(attached[0].get());
  return got;
}

bool control_line::reply(const control::reply& answer, const failure& ending,
                         control::descriptors attached) {
  if (control::send_reply(connection_.get(), answer, ending, attached) != 0)
    return false;
  has_sent_descriptors_ = has_sent_descriptors_ || attached[0];
  if (report_claim_.amount() != 0 && !report_)
    report_ = std::move(attached[0]);
  return true;
}

bool control_line::has_descriptors_in_flight() {
  has_sent_descriptors_ = has_sent_descriptors_ && has_untaken_output(connection_.get());
  return has_sent_descriptors_;
}

// Its pages are the daemon's, however long the client keeps the file.
void control_line::withdraw_report() {
  if (report_)
    std::ignore = ftruncate(report_.get(), 0);
  report_.reset();
  report_claim_.resize(0);
}

} // namespace rdsd
