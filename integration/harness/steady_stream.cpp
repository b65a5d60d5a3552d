#include "integration/harness/steady_stream.hpp"

namespace rdsd::harness {

steady_stream::steady_stream(numbered_client& sender, numbered_client& receiver)
    : sender_(sender), to_(receiver.name()),
      receiving_([this, &receiver] { receive_all(receiver); }), sending_([this] { send_all(); }) {}

void steady_stream::await_progress() const {
  const auto before = sender_.backlog(to_).acknowledged;
  wait_for("an acknowledgement from " + to_string(to_), [&] {
    if (receiving_.has_ended() || sending_.has_ended())
      throw std::runtime_error{"the stream to " + to_string(to_) + " has failed"};
    return sender_.backlog(to_).acknowledged > before;
  });
}

void steady_stream::receive_all(numbered_client& receiver) const {
  for (std::size_t received = 0; received < total_; ++received)
    receiver.receive_next();
  if (receiver.try_receive())
    throw std::runtime_error{"more datagrams arrived than were sent"};
}

void steady_stream::send_all() {
  while (!ending_)
    sender_.send_next(to_);
  total_ = sender_.sent_to(to_) + 1;
  sender_.send_next(to_);
  if (const int error = sender_.flush(); error != 0)
    throw std::runtime_error{system_failure("cannot flush a stream", error).text};
  if (const auto acknowledged = sender_.backlog(to_).acknowledged; acknowledged != total_)
    throw std::runtime_error{std::to_string(acknowledged) + " of " + std::to_string(total_) +
                             " datagrams were acknowledged"};
}

} // namespace rdsd::harness
