#include "transport/security/tls_session.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cstring>

namespace rdsd {
namespace {

/// Room for either end's part of the handshake, with a hello behind it.
constexpr std::size_t flight_bytes = 2048;

} // namespace

/// What OpenSSL calls. None may throw.
struct tls_session::callbacks {
  static tls_session& of(BIO* pipe) { return *static_cast<tls_session*>(BIO_get_data(pipe)); }
  static tls_session& of(SSL* ssl) { return of(SSL_get_rbio(ssl)); }

  static int read(BIO* pipe, char* to, std::size_t room, std::size_t* size) {
    auto& input = of(pipe).input_;
    BIO_clear_retry_flags(pipe);
    *size = std::min(room, input.size());
    if (*size == 0) {
      BIO_set_retry_read(pipe);
      return 0;
    }
    std::memcpy(to, input.data(), *size);
    input = input.subspan(*size);
    return 1;
  }

  static int write(BIO* pipe, const char* from, std::size_t size, std::size_t* taken) try {
    auto& self = of(pipe);
    BIO_clear_retry_flags(pipe);
    if (!self.output_)
      self.output_ = block{self.is_established_ ? block::standard_bytes : flight_bytes};
    const auto room = self.output_.bytes().subspan(self.output_end_);
    if (size > room.size())
      return 0;
    std::memcpy(room.data(), from, size);
    self.output_end_ += * taken = size;
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static long control(BIO* /*pipe*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  /// It lasts as long as the process.
  static const BIO_METHOD* pipe_method() {
    static const BIO_METHOD* const method = [] {
      auto* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "rdsd link");
      if (made != nullptr) {
        BIO_meth_set_read_ex(made, read);
        BIO_meth_set_write_ex(made, write);
        BIO_meth_set_ctrl(made, control);
      }
      return made;
    }();
    return method;
  }

  static int give_key(SSL* ssl, SSL_SESSION** key) {
    constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};
    const auto& agreed = of(ssl).terms_;
    const auto* secret = agreed.keys->secret(agreed.key);
    *key = SSL_SESSION_new();
    if (secret != nullptr && *key != nullptr &&
        SSL_SESSION_set1_master_key(*key, secret->data(), secret->size()) == 1 &&
        SSL_SESSION_set_cipher(*key, SSL_CIPHER_find(ssl, aes_128_gcm_sha256.data())) == 1 &&
        SSL_SESSION_set_protocol_version(*key, TLS1_3_VERSION) == 1)
      return 1;
    SSL_SESSION_free(std::exchange(*key, nullptr));
    return 0;
  }

  static int offer_key(SSL* ssl, const EVP_MD* /*hash*/, const unsigned char** identity,
                       std::size_t* size, SSL_SESSION** key) {
    *identity = reinterpret_cast<const unsigned char*>(of(ssl).identity_.data());
    *size = of(ssl).identity_.size();
    return give_key(ssl, key);
  }

  static int find_key(SSL* ssl, const unsigned char* identity, std::size_t size,
                      SSL_SESSION** key) {
    auto& self = of(ssl);
    if (std::string_view{reinterpret_cast<const char*>(identity), size} != self.identity_)
      return 0;
    self.has_offered_key_ = true;
    return give_key(ssl, key);
  }
};

tls_session::tls_session(terms agreed)
    : terms_(std::move(agreed)),
      identity_(fmt::format("rdsd {} {}", to_string(terms_.transport), to_string(terms_.key))),
      ssl_(SSL_new(terms_.keys->context()), SSL_free) {}

tls_session::~tls_session() = default;

result<std::unique_ptr<tls_session>> tls_session::start(terms agreed) {
  std::unique_ptr<tls_session> made{new tls_session{std::move(agreed)}};
  auto* ssl = made->ssl_.get();
  const auto* method = callbacks::pipe_method();
  auto* pipe = ssl != nullptr && method != nullptr ? BIO_new(method) : nullptr;
  if (pipe == nullptr)
    return openssl_failure(ENOMEM, "cannot start TLS");
  BIO_set_data(pipe, made.get());
  BIO_set_init(pipe, 1);
  SSL_set_bio(ssl, pipe, pipe);
  if (!made->terms_.is_dialer) {
    SSL_set_psk_find_session_callback(ssl, callbacks::find_key);
    SSL_set_accept_state(ssl);
    return made;
  }
  // A server may pass over the key and show a certificate. None is trusted, or even read.
  SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  SSL_set_max_cert_list(ssl, 0);
  SSL_set_psk_use_session_callback(ssl, callbacks::offer_key);
  SSL_set_connect_state(ssl);
  if (const auto begun = made->shake_hands(); !begun)
    return begun.error();
  return made;
}

result<> tls_session::shake_hands() {
  ERR_clear_error();
  const int status = SSL_do_handshake(ssl_.get());
  if (status != 1)
    return SSL_get_error(ssl_.get(), status) == SSL_ERROR_WANT_READ
               ? result<>{}
               : openssl_failure(EACCES, "the peer did not prove that it has the key");
  if (SSL_session_reused(ssl_.get()) != 1)
    return failure{EACCES, "the peer finished the TLS handshake without the key"};
  is_established_ = true;
  return {};
}

result<std::size_t> tls_session::open(byte_view& input, std::span<std::byte> plain) {
  input_ = input;
  auto state = is_established_ ? result<>{} : shake_hands();
  std::size_t filled = 0;
  ERR_clear_error();
  // OpenSSL would take a buffer just to find that there is no input.
  while (state && is_established_ && filled < plain.size() &&
         (!input_.empty() || SSL_pending(ssl_.get()) > 0)) {
    std::size_t size = 0;
    const int status = SSL_read_ex(ssl_.get(), &plain[filled], plain.size() - filled, &size);
    if (status == 1)
      filled += size;
    else if (SSL_get_error(ssl_.get(), status) != SSL_ERROR_WANT_READ)
      state = openssl_failure(EBADMSG, "a TLS record was forged or damaged");
  }
  input = std::exchange(input_, {});
  return state ? result<std::size_t>{filled} : state.error();
}

result<std::size_t> tls_session::seal(std::span<const iovec> parts) {
  // Each record has a fixed cost, so short parts share one.
  std::array<std::byte, record_bytes> gathered;
  std::size_t waiting = 0;
  std::size_t taken = 0;
  result<> state;
  ERR_clear_error();
  for (const auto& each : parts) {
    byte_view part{static_cast<const std::byte*>(each.iov_base),
                   std::min(each.iov_len, batch_bytes - taken)};
    taken += part.size();
    while (state && !part.empty()) {
      const auto piece = part.first(std::min(part.size(), record_bytes - waiting));
      part = part.subspan(piece.size());
      if (piece.size() == record_bytes) {
        state = seal_record(piece);
        continue;
      }
      std::memcpy(&gathered[waiting], piece.data(), piece.size());
      if ((waiting += piece.size()) == record_bytes)
        state = seal_record({gathered.data(), std::exchange(waiting, 0)});
    }
  }
  if (state && waiting != 0)
    state = seal_record({gathered.data(), waiting});
  return state ? result<std::size_t>{taken} : state.error();
}

result<> tls_session::seal_record(byte_view plain) {
  std::size_t size = 0;
  const bool is_key_spent = records_under_key_ == terms_.records_per_key;
  records_under_key_ = is_key_spent ? 1 : records_under_key_ + 1;
  if ((is_key_spent && SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) != 1) ||
      SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &size) != 1)
    return openssl_failure(EIO, "cannot encrypt");
  return {};
}

byte_view tls_session::output() const {
  return output_ ? output_.bytes().subspan(output_begin_, output_end_ - output_begin_)
                 : byte_view{};
}

void tls_session::consume(std::size_t bytes) {
  if ((output_begin_ += bytes) < output_end_)
    return;
  output_ = {};
  output_begin_ = output_end_ = 0;
}

} // namespace rdsd
