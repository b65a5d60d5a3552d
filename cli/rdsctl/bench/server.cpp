#include "cli/rdsctl/bench/server.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>

namespace rdsd::cli::bench {

void server::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (const auto request = line_.receive(); request && request->head)
      handle(*request);
    else
      review();
  }
}

void server::handle(const arrival& request) {
  const header& head = *request.head;
  if (head.what >= kind::probe)
    return;
  const bool is_understood = head.version == header::our_version;
  if (is_understood && head.what == kind::hello)
    greet(request);
  else if (is_understood && visit_ && request.from == visit_->client)
    serve(request);
  else
    line_.hint({kind::stranger}, request.from);
}

void server::greet(const arrival& hello) {
  // A port has one socket at a time, so this is a new client in the place of one that has gone.
  if (visit_ && hello.from == visit_->client)
    end_visit("has gone");
  review();
  if (visit_) {
    line_.hint({kind::busy}, hello.from);
    return;
  }
  visit_ = {.client = hello.from, .refused = line_.socket().backlog(hello.from).refused};
  report_(fmt::format("{} is measuring", hello.from.to_string()));
  serve(hello);
}

void server::serve(const arrival& request) {
  const auto [what, number, version] = *request.head;
  if (number != visit_->expected) {
    line_.hint({kind::out_of_order, visit_->expected}, request.from);
    return end_visit(fmt::format("sent number {} in place of {}", number, visit_->expected));
  }
  ++visit_->expected;
  if (what == kind::data)
    return;
  header{kind::answer, number}.store(request.bytes);
  while (visit_ && !line_.send(request.bytes, request.from))
    review();
  if (visit_ && what == kind::goodbye)
    end_visit(fmt::format("has finished: {}, all in order", count_text(number + 1, "datagram")));
}

void server::review() {
  if (!visit_)
    return;
  if (std::exchange(visit_->reviewed, visit_->expected) != visit_->expected)
    return silence_.restart();
  const auto backlog = line_.socket().backlog(visit_->client);
  if (backlog.refused > visit_->refused) {
    end_visit("has gone");
  } else if (silence_.has_passed()) {
    line_.socket().cancel(visit_->client);
    end_visit(fmt::format("was silent for {} s, and has lost its turn", silence_.length_seconds()));
  } else if (backlog.datagrams == 0) {
    line_.hint({kind::probe}, visit_->client);
  }
}

void server::end_visit(std::string_view how) {
  report_(fmt::format("{} {}", visit_->client.to_string(), how));
  visit_.reset();
}

} // namespace rdsd::cli::bench
