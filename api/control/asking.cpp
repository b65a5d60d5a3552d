#include "api/control/asking.hpp"

#include "api/control/simulation.hpp"

#include <rdsd/rds.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace rdsd::control {
namespace {

using asking_clock = std::chrono::steady_clock;

/// A refusal is looked for after each wait, and the waits double.
constexpr std::chrono::milliseconds first_wait_for_answer{2};
constexpr std::chrono::milliseconds repeat_question_after{250};

/// Unlike that of an earlier process, whose answer may still be on its way to the same port.
std::uint64_t next_question_id() {
  static std::atomic<std::uint64_t> asked{0};
  return static_cast<std::uint64_t>(library_time().time_since_epoch().count()) + (++asked << 48);
}

/// The node withdraws it at the deadline. A cancel would have to wait for the node.
bool send_question(int fd, socket_address to, byte_view question,
                   asking_clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - library_time());
  const auto deadline_ms =
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(left.count(), 1, std::int64_t{1} << 40));
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof deadline_ms)> control{};
  iovec whole{const_cast<std::byte*>(question.data()), question.size()};
  const msghdr message{to.get(), to.length, &whole, 1, control.data(), control.size(), 0};
  const cmsghdr header{CMSG_LEN(sizeof deadline_ms), SOL_RDS, RDSD_CMSG_DEADLINE_MS};
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(control.data() + CMSG_LEN(0), &deadline_ms, sizeof deadline_ms);
  return rds_sendmsg(fd, &message, MSG_DONTWAIT) >= 0;
}

failure asking_failure(const ip_address& node) {
  const int code = errno;
  if (code == ECONNREFUSED)
    return {code, "the node at " + to_string(node) + " takes no questions: its release is older"};
  return {code, "cannot ask " + to_string(node) + ": " + rds_last_error()};
}

} // namespace

result<service_answer> next_answer(int fd, const ip_address& node,
                                   asking_clock::time_point deadline) {
  std::vector<std::byte> buffer(service_header_bytes + max_answer_bytes);
  do {
    const auto left =
        std::clamp<std::chrono::nanoseconds>(deadline - library_time(), {}, std::chrono::hours{1});
    timespec timeout{left.count() / 1'000'000'000, left.count() % 1'000'000'000};
    socket_address from;
    iovec room{buffer.data(), buffer.size()};
    mmsghdr message{};
    message.msg_hdr.msg_name = from.get();
    message.msg_hdr.msg_namelen = from.length;
    message.msg_hdr.msg_iov = &room;
    message.msg_hdr.msg_iovlen = 1;
    if (rds_recvmmsg(fd, &message, 1, 0, &timeout) < 0) {
      if (errno != ETIMEDOUT)
        return asking_failure(node);
    } else if (endpoint::from(from.get(), message.msg_hdr.msg_namelen) ==
                   endpoint{node, service_port} &&
               (message.msg_hdr.msg_flags & MSG_TRUNC) == 0) {
      if (const auto answer = parse_answer(std::span{buffer}.first(message.msg_len)))
        return service_answer{answer->header, {answer->body.begin(), answer->body.end()}};
    }
  } while (library_time() < deadline);
  return failure{ETIMEDOUT, "no answer from " + to_string(node)};
}

result<service_answer> ask(int fd, const ip_address& node, service_kind service,
                           std::uint8_t version, byte_view body,
                           asking_clock::time_point deadline) {
  if (body.size() > max_question_bytes)
    return failure{EMSGSIZE, "a question has at most " + std::to_string(max_question_bytes) +
                                 " bytes, and this one " + std::to_string(body.size())};
  const auto id = next_question_id();
  const auto question = encode_question({.service = service, .version = version, .id = id}, body);
  const auto to = endpoint{node, service_port}.to_socket_address();
  auto next_try = library_time();
  auto wait = first_wait_for_answer;
  bool is_on_its_way = false;
  bool was_busy = false;
  do {
    if (!is_on_its_way && library_time() >= next_try) {
      if (!send_question(fd, to, question, deadline))
        return asking_failure(node);
      next_try = library_time() + repeat_question_after;
    }
    auto answer = next_answer(fd, node, std::min(deadline, library_time() + wait));
    if (!answer && answer.error().code != ETIMEDOUT)
      return answer;
    if (answer && answer->header.id == id && answer->header.service == service) {
      if (answer->header.status != answer_status::busy)
        return answer;
      was_busy = true;
    }
    wait = std::min(2 * wait, repeat_question_after);
    // One that is in doubt is simply asked again.
    const int ending = rds_flush_to(fd, to.get(), to.length, 0) == 0 ? 0 : errno;
    is_on_its_way = ending == ETIMEDOUT;
    if (ending != 0 && !is_on_its_way && ending != ECONNRESET && ending != ETIME)
      return asking_failure(node);
  } while (library_time() < deadline);
  if (was_busy)
    return failure{EBUSY, "the node at " + to_string(node) + " is too busy to answer"};
  return failure{ETIMEDOUT, "no answer from " + to_string(node)};
}

} // namespace rdsd::control
