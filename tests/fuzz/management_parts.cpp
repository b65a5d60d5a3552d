#include "tests/fuzz/management_parts.hpp"

#include "actors/management/baselines.hpp"
#include "actors/management/change_plan.hpp"
#include "transport/security/management_call.hpp"
#include "transport/security/management_gate.hpp"

namespace rdsd::fuzz {
namespace {

/// Tickets and salts are random, so an input cannot hold a valid message. It changes one instead.
std::string meddled_with(std::string message, script& input) {
  const auto mask = input.piece();
  if (const auto size = input.take<std::uint8_t>(); size != 0)
    message.resize(size - 1U);
  for (std::size_t i = 0; i < std::min(mask.size(), message.size()); ++i)
    message[i] = static_cast<char>(message[i] ^ mask[i]);
  return message;
}

management::json sample_tree(const management::counter_baselines& cleared) {
  static const auto status = management::json::parse(R"({
    "version": "1", "node": {"id": "a", "incarnation": "b", "starts": 1},
    "rails": [{"address": "10.0.0.1", "mode": "enabled"}],
    "peers": [{"addresses": ["10.0.0.2"], "resets": 2, "round_trips": {"buckets": [1, 2]}}],
    "links": [{"id": 1, "mode": "enabled", "bytes_sent": 5}], "links_down": [],
    "partitions": [], "classes": [], "counters": {"reloads": 7}})");
  auto shown = status;
  cleared.apply(shown);
  return management::attribute_tree(std::move(shown), {});
}

/// No file is read, whatever the request names.
management::or_refusal<std::string> plan_set(const management::request& asked,
                                             std::span<const management::attribute> named,
                                             const management::authority& caller) {
  const config::configuration given;
  const auto peer = *ip_address::parse("10.0.0.2");
  const std::vector<rail> rails{{*ip_address::parse("10.0.0.1")}};
  std::vector<peer_status> peers(1);
  peers[0].addresses = {peer};
  peers[0].links = {{.id = 1, .path = {{rails[0].address, peer}}, .is_up = true}};
  auto planned = plan_changes(
      asked, named, caller,
      {&given, [&given](config::layer sets) { return config::with_sets(given, std::move(sets)); },
       rails, peers, std::make_shared<address_modes::element_type>(),
       caller.is_remote ? std::optional{peer} : std::nullopt});
  if (auto* wrong = std::get_if<management::refusal>(&planned))
    return std::move(*wrong);
  const auto& [settings, orders] = std::get<0>(planned);
  if (caller.is_remote) {
    for (const auto& each : orders)
      require(each.mode != link_mode::disabled, "a remote Set leaves its only link alone");
    for (const auto& each : settings ? settings->sets : config::layer{})
      require(each.what->value.form != config::shape::path, "a remote Set names no file");
  }
  return management::reply_writer{}.finish();
}

} // namespace

bool run_management_gate(script& input) {
  static const auto keys = *management_keys::of(std::vector<cluster_key>(1, cluster_key{1}));
  const bool has_key = input.below(2) != 0;
  const auto request = input.piece().substr(0, 200);
  const auto reply = input.piece();
  management_gate gate{1};
  auto call = *management_call::begin(
      1, {}, has_key ? std::optional{keys->secrets().front()} : std::nullopt, request);
  int admitted = 0;
  for (int round = 0; round < 8; ++round) {
    auto got = gate.take(meddled_with(call.question(), input), {}, keys.get(), {});
    if (got.request && got.request->has_key)
      require(has_key && got.request->text == request && ++admitted == 1,
              "only the request that was sealed is let through as such, and only once");
    if (got.request)
      got.answer = gate.reply(got.request->exchange, reply, {});
    require(got.answer.size() <= max_answer_bytes, "an answer fits its datagram");
    if (call.take(meddled_with(got.answer, input)) == management_call::state::replied) {
      require(!has_key || call.reply() == reply, "a sealed reply arrives unchanged or not at all");
      return true;
    }
  }
  return false;
}

std::vector<seed> management_gate_seeds() {
  std::vector<seed> all;
  for (const bool has_key : {false, true})
    for (const auto& reply : {std::string{"a reply"}, std::string(120U << 10, '\0')})
      all.emplace_back().put(static_cast<std::uint8_t>(has_key)).piece("a request").piece(reply);
  return all;
}

bool run_management_request(script& input) {
  using namespace management;
  const authority caller{static_cast<secrecy>(input.below(3)), input.below(2) != 0};
  const auto text = input.rest();
  std::ignore = parse_reply(text);
  const auto parsed = parse_request(text);
  const auto* asked = std::get_if<request>(&parsed);
  if (asked == nullptr)
    return false;
  require(std::get<request>(parse_request(encode(*asked))) == *asked,
          "a request is read as it was written");
  const auto found = look_up(*asked, caller);
  const auto* named = std::get_if<0>(&found);
  counter_baselines cleared;
  const auto outcome = [&]() -> or_refusal<std::string> {
    if (named == nullptr)
      return std::get<refusal>(found);
    require(asked->what == method::get || caller.is_trusted(), "only the trusted change anything");
    if (asked->what == method::set)
      return plan_set(*asked, *named, caller);
    const auto tree = sample_tree(cleared);
    if (asked->what == method::get)
      return read_out(tree, *named);
    reply_writer reply;
    if (const auto records = records_to_clear(tree, *named, reply); records.index() != 0)
      return std::get<refusal>(records);
    return cleared.clear(tree, *named, std::move(reply));
  }();
  const auto* wrong = std::get_if<refusal>(&outcome);
  require(parse_reply(wrong != nullptr ? encode(*wrong, asked) : std::get<0>(outcome)).has_value(),
          "every reply can be read");
  require(wrong == nullptr || asked->what != method::clear ||
              sample_tree(cleared) == sample_tree({}),
          "a refused clear clears nothing");
  return wrong == nullptr;
}

std::vector<seed> management_request_seeds() {
  using namespace management;
  const std::vector<request> requests{
      {method::get, {{"*"}, {"peers/*/resets"}, {"rails/10.0.0.1/mode"}, {"probe-timeout"}}},
      {method::clear, {{"counters/re*"}, {"peers/10.0.0.2"}, {"links"}, {"first_errors"}}},
      {method::set,
       {{"description", edit::assign, {"rack 4"}},
        {"allow-peer", edit::add, {"10.0.0.0/8,10.1.0.1"}},
        {"allow-peer", edit::remove, {"10.1.0.1"}},
        {"peer-timeout", edit::unset}}},
      {method::set,
       {{"rails/10.0.0.1/mode", edit::assign, {"drained"}},
        {"links/1/mode", edit::assign, {"disabled"}}}}};
  std::vector<seed> all;
  for (const auto& each : requests)
    all.emplace_back().put(secrecy::operators, std::uint8_t{0}).rest(encode(each));
  return all;
}

} // namespace rdsd::fuzz
