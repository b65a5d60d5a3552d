// What is read before a link is up: hellos, keys, and the private data of RDMA's connection
// manager.
#include "tests/fuzz/handshake_opening.hpp"
#include "transport/protocol/kernel/reader.hpp"
#include "transport/rdma/kernel_terms.hpp"
#include "transport/rdma/terms.hpp"
#include "transport/security/key_file.hpp"

#include <fmt/core.h>

namespace rdsd::fuzz {
namespace {

enum class part : std::uint8_t {
  hello,
  key_choice,
  key_file,
  terms,
  rejection,
  kernel_request,
  kernel_reply,
  opening,
  count,
};

bool read_hello(byte_view bytes, std::uint8_t choice) {
  const auto parsed = parse_hello(bytes);
  if (!parsed || !*parsed)
    return false;
  const auto& [greeting, size, offer] = **parsed;
  require(size <= bytes.size() && size <= max_hello_bytes && offer.keys.size() <= max_keys,
          "a hello is within its limits");
  const auto early = parse_hello(exact_copy(text_of(bytes.first(size * choice / 256))));
  require(early && !*early, "a part of a hello waits for the rest");
  const auto again = parse_hello(encode(greeting, offer));
  require(again && *again && (*again)->greeting == greeting && (*again)->offer == offer,
          "a hello survives a round trip");
  require(kernel::opens_link(bytes) == false, "no hello passes for a kernel's first frame");
  const auto rival = greeting_of(true);
  require((greeting.incarnation == rival.incarnation && greeting.dial == rival.dial) ||
              supersedes(greeting, rival) != supersedes(rival, greeting),
          "of two links exactly one wins");
  return true;
}

bool read_key_choice(byte_view bytes) {
  const auto choice = parse_key_choice(bytes);
  if (!choice)
    return false;
  require(parse_key_choice(encode(*choice)) == choice, "a key choice survives a round trip");
  const auto as_hello = parse_hello(bytes);
  require(!as_hello || !*as_hello, "no key choice passes for a hello");
  return true;
}

std::string key_file_with(const std::vector<cluster_key>& keys) {
  std::string text;
  for (const auto& key : keys) {
    for (const auto each : key)
      text += fmt::format("{:02x}", each);
    text += '\n';
  }
  return text;
}

bool read_keys(std::string_view text) {
  const auto keys = parse_keys(text);
  if (!keys) {
    // Line numbers and lengths have fewer digits than this.
    const auto& said = keys.error().text;
    for (std::size_t at = 0; at < said.size(); ++at)
      require(std::min(said.find_first_not_of("0123456789abcdefABCDEF", at), said.size()) < at + 8,
              "no error quotes a key");
    return false;
  }
  require(!keys->empty() && keys->size() <= max_keys, "a key file has a bounded number of keys");
  const auto written = key_file_with(*keys);
  std::string lower{text};
  for (auto& each : lower)
    each = each >= 'A' && each <= 'F' ? static_cast<char>(each - 'A' + 'a') : each;
  for (std::size_t at = 0; at < written.size(); at += 65)
    require(lower.find(written.substr(at, 64)) != std::string::npos, "each key stands in the file");
  const auto twice = parse_keys(std::string{text} + "\r\n" + written);
  require(twice && *twice == *keys, "a key that is given twice counts once");
  return true;
}

bool read_terms(byte_view bytes) {
  const auto offer = rdma::parse_terms(bytes);
  if (!offer)
    return false;
  require(offer->credits > 0 && offer->buffer_bytes > 64, "terms leave room for a fragment");
  const auto again = rdma::parse_terms(encode(*offer));
  require(again && *again == *offer, "terms survive a round trip");
  return true;
}

bool read_rejection(byte_view bytes) {
  const auto reason = rdma::parse_rejection(bytes);
  require(std::ranges::all_of(reason, [](char each) { return each >= ' ' && each <= '~'; }),
          "a peer's reason is printable");
  require(reason.starts_with(rdma::parse_rejection(rdma::encode_rejection(reason))),
          "a reason survives a round trip, up to its limit");
  require(reason.empty() || !rdma::is_kernel_rejection(bytes), "a rejection has one dialect");
  return !reason.empty() || rdma::is_kernel_rejection(bytes);
}

connection_key key_for(std::uint8_t family) {
  if (family % 2 == 0)
    return {greeting_of(false).from, greeting_of(false).to};
  return {{{0xfd, 1}}, {{0xfd, 2}}};
}

bool read_kernel_request(byte_view bytes, const connection_key& key) {
  const auto agreed = rdma::answer_kernel_request(bytes, key.local, key.remote);
  if (!agreed)
    return false;
  require(agreed->key.local == key.local && agreed->key.remote == key.remote,
          "a request cannot name other addresses than its link has");
  require(static_cast<bool>(rdma::check_kernel_reply(agreed->reply, key)),
          "a node answers with a version that it speaks");
  return true;
}

} // namespace

bool run(script& input) {
  const auto which = input.pick<part>();
  if (which == part::opening)
    return run_opening(input);
  const auto choice = input.take<std::uint8_t>();
  const auto bytes = exact_copy(input.rest().substr(0, 8192));
  switch (which) {
  case part::hello:
    return read_hello(bytes, choice);
  case part::key_choice:
    return read_key_choice(bytes);
  case part::key_file:
    return read_keys(text_of(bytes));
  case part::terms:
    return read_terms(bytes);
  case part::rejection:
    return read_rejection(bytes);
  case part::kernel_request:
    return read_kernel_request(bytes, key_for(choice));
  default:
    return static_cast<bool>(rdma::check_kernel_reply(bytes, key_for(choice)));
  }
}

std::vector<seed> seeds() {
  auto all = opening_seeds(seed{}.put(part::opening));
  const auto add = [&all](part which, std::uint8_t choice, byte_view bytes) {
    all.push_back(seed{}.put(which, choice).rest(text_of(bytes)));
  };
  add(part::hello, 100, encode(greeting_of(false)));
  auto marked = greeting_of(true);
  marked.features |= feature_classes;
  marked.dscp = 46;
  add(part::hello, 250, encode(marked));
  add(part::hello, 10, encode(greeting_of(true), {{key_id{1}, key_id{2}}, true}));
  add(part::key_choice, 0, encode(key_choice{key_verdict::chosen, key_id{1}}));
  add(part::key_file, 0, bytes_of("# two\r\n \xEF\xBB\xBF" + key_file_with({{1, 0xab}, {2}})));
  std::vector<cluster_key> most(max_keys);
  for (std::size_t i = 0; i < most.size(); ++i)
    most[i].fill(static_cast<unsigned char>(i));
  add(part::key_file, 0, bytes_of(key_file_with(most)));
  add(part::terms, 0, encode(rdma::terms{16, 16384}));
  add(part::rejection, 0, rdma::encode_rejection("no room"));
  add(part::rejection, 0, rdma::kernel_rejection());
  for (const std::uint8_t family : {std::uint8_t{0}, std::uint8_t{1}}) {
    const auto key = key_for(family);
    auto request = rdma::kernel_request({key.remote, key.local});
    add(part::kernel_reply, family, request);
    request.at(key.local.is_v4() ? 10 : 34) = {}; // Here a node says that it is no kernel.
    add(part::kernel_request, family, request);
  }
  return all;
}

} // namespace rdsd::fuzz
