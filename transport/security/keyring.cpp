#include "transport/security/keyring.hpp"

#include "api/base/codec.hpp"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>

namespace rdsd {
namespace {

/// Each use of a key gets its own, so that the public id says nothing of the secret.
bool derive(const cluster_key& key, std::string_view use, cluster_key& derived) {
  return HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
              reinterpret_cast<const unsigned char*>(use.data()), use.size(), derived.data(),
              nullptr) != nullptr;
}

bool set_up(SSL_CTX* context) {
  // The system's configuration may allow more, such as a pre-shared key without forward secrecy.
  SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS); // An idle link then holds none.
  // A pre-shared key belongs to one hash, so these are the suites that have SHA-256.
  constexpr const char* suites = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";
  return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
         SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) == 1 &&
         SSL_CTX_set_ciphersuites(context, suites) == 1 &&
         SSL_CTX_set1_groups_list(context, "X25519") == 1 &&
         SSL_CTX_set_num_tickets(context, 0) == 1;
}

} // namespace

result<std::shared_ptr<const keyring>> keyring::of(std::span<const cluster_key> keys) {
  // An embedded node may be running while its program exits.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  auto made = std::make_shared<keyring>();
  made->context_ = {SSL_CTX_new(TLS_method()), SSL_CTX_free};
  if (!made->context_ || !set_up(made->context()))
    return openssl_failure(EIO, "cannot set up TLS 1.3");
  for (const auto& key : keys) {
    cluster_key name{};
    if (!derive(key, "rdsd key id", name) ||
        !derive(key, "rdsd link key", made->secrets_.emplace_back()))
      return openssl_failure(EIO, "cannot derive a key");
    made->ids_.push_back(byte_reader{std::as_bytes(std::span{name})}.take<key_id>());
  }
  return std::shared_ptr<const keyring>{std::move(made)};
}

const cluster_key* keyring::secret(key_id id) const {
  const auto found = std::ranges::find(ids_, id);
  return found == ids_.end() ? nullptr : &secrets_[static_cast<std::size_t>(found - ids_.begin())];
}

failure openssl_failure(int code, std::string_view action) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return {code, std::string{action} + ": " + (reason != nullptr ? reason : "no reason is given")};
}

} // namespace rdsd
