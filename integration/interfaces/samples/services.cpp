// What a node is asked and answers, at port 1 and on its control socket.
#include "api/base/event_feed.hpp"
#include "api/base/service_name.hpp"
#include "api/control/keeper_protocol.hpp"
#include "integration/interfaces/samples/sample.hpp"
#include "transport/security/keyring.hpp"
#include "transport/security/management_call.hpp"

#include <algorithm>
#include <numeric>

namespace rdsd::samples {
namespace {

cluster_key counting_key() {
  cluster_key key{};
  std::iota(key.begin(), key.end(), 0);
  return key;
}

template <class Struct>
byte_view raw(const Struct& value) {
  return std::as_bytes(std::span{&value, 1});
}

void add_questions(sample_list& all) {
  static constexpr service_header asked{service_kind::names, 1, {}, 0x0102};
  static constexpr service_header told{service_kind::events, 2, answer_status::busy, 0x0102};
  all.push_back(of_bytes("question", encode_question(asked, bytes_of("hi")), [](byte_view stored) {
    const auto read = parse_question(stored).value();
    return read.header == asked && text_of(read.body) == "hi";
  }));
  all.push_back(of_bytes("answer", encode_answer(told, bytes_of("ho")), [](byte_view stored) {
    const auto read = parse_answer(stored).value();
    return read.header == told && text_of(read.body) == "ho";
  }));
}

void add_names(sample_list& all) {
  const name_query query{"orders", true};
  all.push_back(of_bytes("names query", encode_query(query),
                         [=](byte_view stored) { return *parse_query(stored) == query; }));
  const name_redirect elsewhere{there, "billing"};
  for (const auto& [name, each] : std::initializer_list<std::pair<const char*, name_answer>>{
           {"names answer found",
            {name_status::found, {}, {here, 4000}, some_socket, {7, true}, 16, "bulk", "v2"}},
           {"names answer refused", {name_status::refused, name_refusal::both_limited}},
           {"names answer redirected", {.status = name_status::redirected, .redirect = elsewhere}}})
    all.push_back(of_bytes(name, encode_name_answer(each), [sent = each](byte_view stored) {
      return *parse_name_answer(stored, here) == sent;
    }));
  for (const auto& [name, each] : std::initializer_list<std::pair<const char*, name_registration>>{
           {"names registration", {"orders", false, true, "v2"}},
           {"names registration of a redirect", {.name = "orders", .redirect = elsewhere}}})
    all.push_back(of_bytes(name, encode_registration(each), [sent = each](byte_view stored) {
      return *parse_registration(stored) == sent;
    }));
}

void add_event_feed(sample_list& all) {
  using namespace std::chrono_literals;
  const feed_position position{1, 2, 0x30, {0x21, 0x22, 0x23, 0x24, 0x25}};
  const event_poll poll{position, event_priority::change, true, false, 500};
  all.push_back(of_bytes("events poll", bytes_of(encode_poll(poll)),
                         [=](byte_view stored) { return *parse_poll(text_of(stored)) == poll; }));
  const node_event event{node_event_kind::port_cleared,
                         {here, 4000},
                         {there, 4001},
                         1000,
                         7,
                         3,
                         "text",
                         event_transport::rdma,
                         99,
                         11us,
                         12us,
                         0x25,
                         event_priority::info,
                         13us,
                         14us};
  const event_batch batch{position, 5, true, false, {event}};
  all.push_back(of_bytes("events batch", bytes_of(encode_batch(batch)),
                         [=](byte_view stored) { return *parse_batch(text_of(stored)) == batch; }));
  all.push_back(of_bytes(
      "events refusal", bytes_of(encode_feed_refusal({EDQUOT, "too many"})),
      [](byte_view stored) { return parse_batch(text_of(stored)).error().code == EDQUOT; }));
}

void add_keys(sample_list& all) {
  const std::array<cluster_key, 1> keys{counting_key()};
  const auto ring = *keyring::of(keys);
  all.push_back(of_bytes("key id", raw(ring->ids().at(0))));
  all.push_back(of_bytes("key for TLS", raw(*ring->secret(ring->ids().at(0)))));

  using namespace management_wire;
  const std::string ticket(ticket_bytes, 't');
  const auto seal = exchange_seal::derive((*management_keys::of(keys))->secrets().at(0),
                                          context_of(1, here, ticket, std::string(salt_bytes, 's')))
                        .value();
  all.push_back(of_bytes(
      "management sealed text", bytes_of(seal.close(1, "header", "{}").value()),
      [seal](byte_view stored) { return seal.open(1, "header", text_of(stored)) == "{}"; }));

  auto call = *management_call::begin(1, here, std::nullopt, "{}");
  all.push_back(of_bytes("management question for a ticket", bytes_of(call.question())));
  call.take(encode(form::ticket) + ticket);
  // The salt is random.
  const auto request =
      call.question().replace(request_header_bytes - salt_bytes, salt_bytes, salt_bytes, 's');
  all.push_back(of_bytes("management request", bytes_of(request)));
  all.push_back(of_bytes(
      "management reply", bytes_of(encode(form::plain, 0U, 2U) + "{}"), [call](byte_view stored) {
        auto waiting = call;
        return waiting.take(text_of(stored)) == management_call::state::replied &&
               waiting.reply() == "{}";
      }));
}

/// Both ends take these as they lie in memory.
void add_control(sample_list& all) {
  using namespace control;
  const request bind{.what = verb::bind, .cookie = bind_needs_rdma, .address = here, .port = 4000};
  all.push_back(of_bytes("control request bind", raw(bind)));
  const request status{.what = verb::status, .cookie = status_is_brief};
  all.push_back(of_bytes("control request status", raw(status)));
  const reply answer{.error = EADDRINUSE, .count = 2, .address = here, .text = {"in use"}};
  all.push_back(of_bytes("control reply, cut short", raw(answer).first(40)));
  all.push_back(of_bytes("control keeper message",
                         raw(keeper::message{keeper::verb::handed_over, 0, 100, some_socket})));
}

} // namespace

void add_services(sample_list& all) {
  add_questions(all);
  add_names(all);
  add_event_feed(all);
  add_keys(all);
  add_control(all);
}

} // namespace rdsd::samples
