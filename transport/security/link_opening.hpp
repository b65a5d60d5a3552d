#pragma once

#include "transport/protocol/transport_kind.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <memory>

namespace rdsd {

class keyring;
class tls_session;

/// A native link from its first byte to both hellos. Where both nodes have a key, that is:
///
///   dialer:    hello, with its keys' ids    TLS handshake    hello, in TLS
///   acceptor:  the key to use               TLS handshake    hello, in TLS
///
/// Nothing of the first hello is believed. On TCP the rest of the link is in TLS too.
class link_opening {
public:
  /// The most that a peer may send until it has proved its key or said hello.
  static constexpr std::size_t max_input_bytes = 3 * max_hello_bytes;

  struct terms {
    /// Null if the node has none.
    std::shared_ptr<const keyring> keys;
    bool needs_key = false;
    transport_kind transport = transport_kind::tcp;
  };

  /// A dialer gives its hello, and has output at once.
  link_opening(terms ours, const std::optional<hello>& dialers);
  link_opening(const link_opening&) = delete;
  link_opening& operator=(const link_opening&) = delete;
  ~link_opening();

  /// Returns how much of `input` it took, which is nothing past the peer's hello. The rest is to be
  /// offered again, and is less than `max_hello_bytes` until that hello is in. EACCES means that
  /// the keys stand in the way; there may then be output that tells the peer why.
  result<std::size_t> take(byte_view input);
  /// What is to be sent as it is.
  std::vector<std::byte> take_output() { return std::exchange(output_, {}); }

  const std::optional<hello>& theirs() const { return theirs_; }
  /// Once there is a hello: the key that its sender has proved to have.
  std::optional<key_id> key() const { return theirs_ ? key_ : std::nullopt; }
  /// Once there is a hello: the session that all further bytes go through, in both directions, or
  /// null if they are in the clear. It may hold some that came with the hello.
  std::unique_ptr<tls_session> take_cipher();
  bool has_cipher() const { return theirs_ && tls_ && ours_.transport == transport_kind::tcp; }
  /// An acceptor's hello, to be sent like any later frame.
  result<std::vector<std::byte>> answer(const hello& ours);

private:
  result<> take_clear(byte_view& input);
  result<> choose_key(const parsed_hello& first);
  result<> take_choice(const key_choice& choice);
  result<> refuse(key_verdict verdict, std::string why);
  result<> start_tls(key_id key);
  result<> take_tls(byte_view& input);
  result<> take_client_hello(byte_view& input);
  result<> seal(const hello& ours);
  void collect_output();

  terms ours_;
  std::optional<hello> dialers_;
  std::optional<hello> theirs_;
  std::optional<key_id> key_;
  std::unique_ptr<tls_session> tls_;
  /// What has been decrypted of the peer's hello.
  std::vector<std::byte> plain_;
  std::vector<std::byte> output_;
  std::size_t taken_ = 0;
  bool has_sealed_hello_ = false;
};

} // namespace rdsd
