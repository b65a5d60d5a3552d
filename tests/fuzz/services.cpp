// Questions to a node, and its answers. An input's first byte picks the part that reads the rest.
#include "api/base/question.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/management_parts.hpp"
#include "tests/fuzz/service_names.hpp"
#include "tests/fuzz/services_events.hpp"

namespace rdsd::fuzz {
namespace {

bool run_headers(script& input) {
  auto datagram = exact_copy(input.rest());
  const auto question = parse_question(datagram);
  const auto answer = parse_answer(datagram);
  require(!question || !answer, "nothing is both a question and an answer");
  if (!question && !answer)
    return false;
  datagram.at(7) = {}; // It is ignored.
  require(datagram == (question ? encode_question(question->header, question->body)
                                : encode_answer(answer->header, answer->body)),
          "a question or answer is written as it came");
  return true;
}

std::vector<seed> header_seeds() {
  const service_header header{service_kind::names, 1, answer_status::busy, 7};
  return {seed{}.rest(text_of(encode_question(header, bytes_of("orders")))),
          seed{}.rest(text_of(encode_answer(header, {})))};
}

struct part {
  bool (*run)(script& input);
  std::vector<seed> (*seeds)();
};

const std::vector<part>& parts() {
  static const std::vector<part> all{
      {run_headers, header_seeds},
      {run_names, name_seeds},
      {run_management_gate, management_gate_seeds},
      {run_management_request, management_request_seeds},
      {run_event_feed, event_feed_seeds},
  };
  return all;
}

} // namespace

bool run(script& input) {
  return parts()[input.below(parts().size())].run(input);
}

std::vector<seed> seeds() {
  std::vector<seed> all;
  for (std::size_t index = 0; index < parts().size(); ++index) {
    for (const auto& each : parts()[index].seeds()) {
      auto& added = all.emplace_back().put(static_cast<std::uint8_t>(index));
      for (const char byte : each.text())
        added.put(static_cast<std::uint8_t>(byte));
    }
  }
  return all;
}

} // namespace rdsd::fuzz
