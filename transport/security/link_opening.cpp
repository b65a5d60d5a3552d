#include "transport/security/link_opening.hpp"

#include "transport/security/tls_session.hpp"

#include <algorithm>

namespace rdsd {
namespace {

constexpr const char* peer_lacks_key = "the peer has no key, and this node requires one";
constexpr const char* node_lacks_key = "the peer requires a key, and this node has none";
constexpr const char* no_shared_key = "the peer has none of this node's keys";

constexpr std::size_t record_header_bytes = 5;
constexpr std::size_t message_header_bytes = 4;

std::size_t big_endian(byte_view bytes) {
  std::size_t number = 0;
  for (const auto each : bytes)
    number = number << 8 | std::to_integer<std::size_t>(each);
  return number;
}

} // namespace

link_opening::link_opening(terms ours, const std::optional<hello>& dialers)
    : ours_(std::move(ours)), dialers_(dialers) {
  if (dialers_)
    output_ = encode(*dialers_, ours_.keys ? key_offer{ours_.keys->ids(), ours_.needs_key} //
                                           : key_offer{});
}

link_opening::~link_opening() = default;

result<std::size_t> link_opening::take(byte_view input) {
  // A peer that has proved its key may fill the record that its hello is in.
  const auto budget =
      max_input_bytes + (tls_ && tls_->is_established() ? tls_session::record_bytes : 0);
  const auto allowed = input.first(std::min(input.size(), budget - taken_));
  auto rest = allowed;
  auto state = tls_ ? result<>{} : take_clear(rest);
  if (state && tls_)
    state = take_tls(rest);
  collect_output();
  if (!state)
    return state.error();
  if (!theirs_ && allowed.size() < input.size())
    return failure{EPROTO, "the handshake is too long"};
  taken_ += allowed.size() - rest.size();
  return allowed.size() - rest.size();
}

std::unique_ptr<tls_session> link_opening::take_cipher() {
  return has_cipher() ? std::move(tls_) : nullptr;
}

result<std::vector<std::byte>> link_opening::answer(const hello& ours) {
  if (!key_ || ours_.transport == transport_kind::tcp)
    return encode(ours);
  if (const auto sealed = seal(ours); !sealed)
    return sealed.error();
  collect_output();
  return take_output();
}

result<> link_opening::take_clear(byte_view& input) {
  const auto size = opening_frame_bytes(input);
  if (!size || input.size() < *size)
    return size ? result<>{} : size.error();
  const auto frame = input.first(*size);
  input = input.subspan(*size);
  if (const auto choice = dialers_ ? parse_key_choice(frame) : std::nullopt)
    return take_choice(*choice);
  const auto parsed = parse_hello(frame);
  if (!parsed)
    return parsed.error();
  if (!dialers_)
    return choose_key(**parsed);
  if (ours_.needs_key)
    return failure{EACCES, peer_lacks_key};
  theirs_ = (*parsed)->greeting;
  return {};
}

result<> link_opening::choose_key(const parsed_hello& first) {
  const auto& offered = first.offer.keys;
  if (offered.empty() && ours_.needs_key)
    return refuse(key_verdict::key_required, peer_lacks_key);
  if (!ours_.keys && first.offer.is_required)
    return refuse(key_verdict::has_no_key, node_lacks_key);
  if (offered.empty() || !ours_.keys) {
    theirs_ = first.greeting;
    return {};
  }
  // Two nodes that both have keys never go without, so that a wrong key shows at once.
  const auto shared = std::ranges::find_first_of(offered, ours_.keys->ids());
  if (shared == offered.end())
    return refuse(key_verdict::none_shared, no_shared_key);
  output_ = encode(key_choice{key_verdict::chosen, *shared});
  return start_tls(*shared);
}

result<> link_opening::take_choice(const key_choice& choice) {
  switch (choice.verdict) {
  case key_verdict::chosen:
    if (ours_.keys && ours_.keys->secret(choice.key) != nullptr)
      return start_tls(choice.key);
    return failure{EPROTO, "the peer has chosen a key that it was not offered"};
  case key_verdict::key_required:
    return failure{EACCES, node_lacks_key};
  case key_verdict::has_no_key:
    return failure{EACCES, peer_lacks_key};
  case key_verdict::none_shared:
    return failure{EACCES, no_shared_key};
  }
  return failure{EACCES, "the peer refuses this node, for a reason that this release lacks"};
}

result<> link_opening::refuse(key_verdict verdict, std::string why) {
  output_ = encode(key_choice{verdict});
  return failure{EACCES, std::move(why)};
}

result<> link_opening::start_tls(key_id key) {
  auto started = tls_session::start({ours_.keys, key, ours_.transport, dialers_.has_value()});
  if (!started)
    return started.error();
  key_ = key;
  tls_ = std::move(*started);
  return {};
}

result<> link_opening::take_tls(byte_view& input) {
  if (!dialers_ && !tls_->has_offered_key())
    if (auto taken = take_client_hello(input); !taken || !tls_->has_offered_key())
      return taken;
  for (;;) {
    const auto size = opening_frame_bytes(plain_);
    if (!size)
      return size.error();
    const auto known = plain_.size();
    if (known == *size)
      break;
    plain_.resize(*size);
    const auto opened = tls_->open(input, std::span{plain_}.subspan(known));
    if (!opened)
      return opened.error();
    plain_.resize(known + *opened);
    if (dialers_ && tls_->is_established() && !std::exchange(has_sealed_hello_, true))
      if (auto sealed = seal(*dialers_); !sealed)
        return sealed;
    if (*opened == 0)
      return {};
  }
  const auto parsed = parse_hello(plain_);
  if (!parsed)
    return parsed.error();
  theirs_ = (*parsed)->greeting;
  return {};
}

/// OpenSSL sets aside as much as a message says that it needs, up to 128 KiB, and would wait for a
/// second try from a stranger who offers no key. So the first record must be whole and settle it.
result<> link_opening::take_client_hello(byte_view& input) {
  if (input.size() < record_header_bytes + message_header_bytes)
    return {};
  const auto size = record_header_bytes + big_endian(input.subspan(3, 2));
  if (size > max_hello_bytes || size != record_header_bytes + message_header_bytes +
                                            big_endian(input.subspan(record_header_bytes + 1, 3)))
    return failure{EPROTO, "the TLS handshake does not begin with one short, whole message"};
  if (input.size() < size)
    return {};
  auto record = input.first(size);
  input = input.subspan(size);
  if (const auto opened = tls_->open(record, {}); !opened)
    return opened.error();
  if (!tls_->has_offered_key())
    return failure{EACCES, "the peer's TLS handshake does not use the key"};
  return {};
}

result<> link_opening::seal(const hello& ours) {
  auto frame = encode(ours);
  const iovec part{frame.data(), frame.size()};
  const auto sealed = tls_->seal({&part, 1});
  return sealed ? result<>{} : sealed.error();
}

void link_opening::collect_output() {
  const auto more = tls_ ? tls_->output() : byte_view{};
  if (more.empty())
    return;
  output_.insert(output_.end(), more.begin(), more.end());
  tls_->consume(more.size());
}

} // namespace rdsd
