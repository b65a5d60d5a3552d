#include "tests/fuzz/handshake_opening.hpp"

#include "transport/security/link_opening.hpp"
#include "transport/security/tls_session.hpp"

namespace rdsd::fuzz {
namespace {

/// Who the input is.
enum class role : std::uint8_t {
  /// The other end, without the key.
  stranger,
  /// The network between two real ends.
  meddler,
  /// What a dialer that has the key says in TLS.
  insider,
  count,
};

/// How an end is set up, as bits.
constexpr std::uint8_t has_key = 1;
constexpr std::uint8_t needs_key = 2;
constexpr std::uint8_t has_other_key = 4;
constexpr std::uint8_t on_rdma = 8;
constexpr std::uint8_t dials = 16;
constexpr std::uint8_t strict = has_key | needs_key;

const std::shared_ptr<const keyring>& ring_of(bool other) {
  static const std::array rings{*keyring::of(std::vector<cluster_key>{cluster_key{1}}),
                                *keyring::of(std::vector<cluster_key>{cluster_key{2}})};
  return rings.at(other ? 1 : 0);
}

/// One end of a link, which offers its opening again what that did not take.
struct link_end {
  explicit link_end(unsigned fitted)
      : keys((fitted & has_key) != 0 ? ring_of((fitted & has_other_key) != 0) : nullptr),
        insists((fitted & strict) == strict), is_dialer((fitted & dials) != 0),
        opening(
            {keys, insists, (fitted & on_rdma) != 0 ? transport_kind::rdma : transport_kind::tcp},
            is_dialer ? std::optional{greeting_of(true)} : std::nullopt) {}

  void hear(std::string_view bytes) {
    if (has_failed || opening.theirs())
      return;
    const auto used = opening.take(exact_copy(unread.append(bytes)));
    has_failed = !used;
    if (has_failed)
      return require(!opening.theirs(), "an opening that has failed gives no hello");
    require(*used <= unread.size() && (taken += *used) <= link_opening::max_input_bytes,
            "an opening takes a bounded number of bytes");
    unread.erase(0, *used);
    require(opening.theirs() || unread.size() < max_hello_bytes,
            "a stranger's bytes do not pile up");
    require(!insists || !opening.theirs() || opening.key(),
            "a node that needs a key takes no hello without it");
  }

  /// All that it has to say now, which for an acceptor ends with its hello.
  std::string speak() {
    std::string said{text_of(opening.take_output())};
    if (is_dialer || !opening.theirs() || std::exchange(has_answered, true))
      return said;
    auto answer = opening.answer(greeting_of(false));
    require(static_cast<bool>(answer), "an acceptor can answer");
    const auto cipher = opening.take_cipher();
    if (!cipher)
      return said.append(text_of(*answer));
    const iovec whole{answer->data(), answer->size()};
    require(static_cast<bool>(cipher->seal({&whole, 1})), "an acceptor can seal its answer");
    return said.append(text_of(cipher->output()));
  }

  std::shared_ptr<const keyring> keys;
  bool insists;
  bool is_dialer;
  link_opening opening;
  std::string unread;
  std::size_t taken = 0;
  bool has_failed = false;
  bool has_answered = false;
};

bool run_stranger(script& input) {
  const auto fitted = input.take<std::uint8_t>();
  choices cuts{input.piece()};
  const auto stream = input.rest();
  link_end whole{fitted};
  link_end in_parts{fitted};
  whole.speak();
  whole.hear(stream);
  for (const auto each : cuts.cut(stream))
    in_parts.hear(each);
  require(!whole.opening.key() && !in_parts.opening.key() && !whole.opening.has_cipher(),
          "no input without the key yields an authenticated hello");
  require(whole.opening.theirs() == in_parts.opening.theirs() &&
              (!whole.opening.theirs() || whole.taken == in_parts.taken),
          "a hello reads the same however it is cut");
  return !whole.speak().empty() || whole.opening.theirs();
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
}

/// Returns whether it may have changed `flight`. Keys' ids are public, so it can put that of the
/// receiver's key in place of the sender's.
bool meddle(std::string& flight, script& input, const link_end& from, const link_end& to) {
  const auto manner = input.below(4);
  if (manner == 1 && from.keys && to.keys) {
    const auto& old = from.keys->ids().front();
    const auto& with = to.keys->ids().front();
    replace_all(flight, seed{}.put(old).text(), seed{}.put(with).text());
    replace_all(flight, to_string(old), to_string(with));
  } else if (manner >= 2) {
    const auto at = input.take<std::uint16_t>() % (flight.size() + 1);
    const auto bytes = input.piece();
    flight.replace(at, manner == 2 ? bytes.size() : input.take<std::uint8_t>(), bytes);
  }
  return manner != 0;
}

/// Lets two ends talk. Returns whether the network has left their bytes alone.
bool converse(link_end& dialer, link_end& acceptor, script& network,
              std::array<std::string, 2>* heard = nullptr) {
  bool is_untouched = true;
  for (std::size_t turn = 0; turn < 6; ++turn) {
    auto& from = turn % 2 == 0 ? dialer : acceptor;
    auto& to = turn % 2 == 0 ? acceptor : dialer;
    auto flight = from.speak();
    is_untouched = !meddle(flight, network, from, to) && is_untouched;
    const auto cut = std::min<std::size_t>(network.take<std::uint8_t>(), flight.size());
    to.hear(flight.substr(0, cut));
    to.hear(flight.substr(cut));
    if (heard != nullptr)
      heard->at(turn % 2) += flight;
  }
  return is_untouched;
}

bool run_meddler(script& input) {
  const unsigned dialers = input.take<std::uint8_t>() | unsigned{dials};
  const unsigned acceptors = input.take<std::uint8_t>() & ~unsigned{dials};
  link_end dialer{dialers};
  link_end acceptor{acceptors};
  const bool is_untouched = converse(dialer, acceptor, input);
  const bool may_agree =
      dialer.keys && dialer.keys == acceptor.keys && ((dialers ^ acceptors) & on_rdma) == 0;
  const bool may_go_without =
      !dialer.insists && !acceptor.insists && (!dialer.keys || !acceptor.keys);
  for (const auto* end : {&dialer, &acceptor}) {
    const auto& theirs = end->opening.theirs();
    if (end->opening.key())
      require(may_agree && theirs == greeting_of(!end->is_dialer),
              "an authenticated hello is the one that a holder of the key sent");
    if (is_untouched)
      require(theirs.has_value() == (may_agree || may_go_without) &&
                  end->opening.key().has_value() == may_agree,
              "two nodes have a link exactly if their keys allow it");
  }
  return true;
}

bool run_insider(script& input) {
  choices cuts{input.piece()};
  auto plain = input.rest().substr(0, 2 * max_hello_bytes);
  const auto& keys = ring_of(false);
  link_end acceptor{strict};
  acceptor.hear(text_of(encode(greeting_of(true), {keys->ids(), true})));
  acceptor.speak();
  auto started = tls_session::start({keys, keys->ids().front(), transport_kind::tcp, true});
  require(static_cast<bool>(started), "TLS can be started");
  auto& dialer = **started;
  const auto pass_on = [&] {
    const auto sealed = dialer.output();
    acceptor.hear(text_of(sealed));
    dialer.consume(sealed.size());
  };
  pass_on();
  const auto answer = acceptor.speak();
  auto rest = bytes_of(answer);
  require(dialer.open(rest, {}) && dialer.is_established(), "a holder of the key gets in");
  pass_on();
  for (const auto each : cuts.cut(plain)) {
    const iovec part{const_cast<char*>(each.data()), each.size()};
    require(static_cast<bool>(dialer.seal({&part, 1})), "a dialer can seal what it says");
    pass_on();
  }
  // A record for each of many small parts may make the handshake too long.
  const auto expected = parse_hello(bytes_of(plain));
  const auto& theirs = acceptor.opening.theirs();
  require(expected && *expected ? theirs == (*expected)->greeting || plain.size() > 2048 : !theirs,
          "a hello in TLS reads as it does in the clear");
  return theirs.has_value();
}

} // namespace

hello greeting_of(bool dialer) {
  const auto one = ip_address::from(in_addr{htonl(0x0a000001)});
  const auto other = ip_address::from(in_addr{htonl(0x0a000002)});
  return dialer ? hello{.node_id = 1, .incarnation = 11, .from = one, .to = other, .dial = 5}
                : hello{.node_id = 2, .incarnation = 12, .from = other, .to = one};
}

bool run_opening(script& input) {
  const auto who = input.pick<role>();
  if (who == role::stranger)
    return run_stranger(input);
  return who == role::meddler ? run_meddler(input) : run_insider(input);
}

std::vector<seed> opening_seeds(const seed& start) {
  std::vector<seed> all;
  for (const std::uint8_t fitted :
       std::initializer_list<std::uint8_t>{0, has_key, strict, strict | on_rdma}) {
    // A stranger can record two nodes that have the key, and play either back.
    link_end dialer{fitted | unsigned{dials}};
    link_end acceptor{fitted};
    script quiet{{}};
    std::array<std::string, 2> heard;
    converse(dialer, acceptor, quiet, &heard);
    for (const bool to_dialer : {false, true})
      all.push_back(
          seed{start}
              .put(role::stranger, static_cast<std::uint8_t>(fitted | (to_dialer ? dials : 0)))
              .piece("\x50")
              .rest(heard.at(to_dialer ? 1 : 0)));
    all.push_back(seed{start}.put(role::meddler, fitted, fitted).rest(std::string(12, '\0')));
  }
  all.push_back(seed{start}
                    .put(role::meddler, std::uint8_t{strict | has_other_key}, strict)
                    .rest(std::string(12, '\1')));
  all.push_back(
      seed{start}.put(role::insider).piece("\x50").rest(text_of(encode(greeting_of(true)))));
  return all;
}

} // namespace rdsd::fuzz
