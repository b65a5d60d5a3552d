#pragma once

#include "actors/runtime/spawn.hpp"

namespace rdsd::rdma::test {

/// An actor that stands in for a neighbour. It passes to `Sink::take` whatever that accepts.
template <class Handle, class Sink>
class recorder {
public:
  using handle = Handle;
  static constexpr std::string_view kind = "recorder";

  recorder(rt::self<Handle> /*self*/, Sink* sink) : sink_(sink) {}

  template <class Message>
  void on(Message& message) {
    if constexpr (requires { sink_->take(message); })
      sink_->take(message);
  }

private:
  Sink* sink_;
};

template <class Handle, class Sink>
Handle spawn_recorder(rt::loop& home, Sink& sink) {
  return rt::spawn<recorder<Handle, Sink>>(home, &sink);
}

} // namespace rdsd::rdma::test
