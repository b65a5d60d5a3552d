#pragma once

#include "tests/support.hpp"
#include "transport/security/key_file.hpp"

#include <openssl/ssl.h>

namespace rdsd::test {

/// A TLS 1.3 end that shares no code with the node's, for whoever goes by the wire format alone.
class plain_openssl {
public:
  /// A client with this pre-shared key, or without an identity one that has none.
  plain_openssl(std::string identity, const cluster_key& secret)
      : identity_(std::move(identity)), secret_(secret) {
    SSL_set_connect_state(ssl_.get());
    if (!identity_.empty())
      SSL_set_psk_client_callback(ssl_.get(), give_key);
  }

  /// A server that knows no key, and shows a certificate that it has signed itself.
  plain_openssl() {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
        EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free};
    const std::unique_ptr<X509, decltype(&X509_free)> certificate{X509_new(), X509_free};
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -60);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), nullptr);
    EXPECT_EQ(SSL_use_cert_and_key(ssl_.get(), certificate.get(), key.get(), nullptr, 1), 1);
    SSL_set_accept_state(ssl_.get());
  }

  /// Returns its answer, with `message` in it if the handshake has come that far.
  std::string hear(std::string_view input, byte_view message = {}) {
    BIO_write(SSL_get_rbio(ssl_.get()), input.data(), static_cast<int>(input.size()));
    if (SSL_do_handshake(ssl_.get()) == 1 && !message.empty())
      SSL_write(ssl_.get(), message.data(), static_cast<int>(message.size()));
    std::string output(BIO_ctrl_pending(SSL_get_wbio(ssl_.get())), '\0');
    BIO_read(SSL_get_wbio(ssl_.get()), output.data(), static_cast<int>(output.size()));
    return output;
  }

  SSL* ssl() const { return ssl_.get(); }

private:
  SSL* make() {
    auto* context = SSL_CTX_new(TLS_method());
    auto* made = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_bio(made, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_app_data(made, this);
    SSL_set1_groups_list(made, "X25519"); // Whatever this machine's configuration prefers.
    return made;
  }

  static unsigned give_key(SSL* ssl, const char* /*hint*/, char* identity, unsigned /*room*/,
                           unsigned char* secret, unsigned /*secret_room*/) {
    const auto& self = *static_cast<plain_openssl*>(SSL_get_app_data(ssl));
    std::memcpy(identity, self.identity_.c_str(), self.identity_.size() + 1);
    std::memcpy(secret, self.secret_.data(), self.secret_.size());
    return std::tuple_size_v<cluster_key>;
  }

  std::string identity_;
  cluster_key secret_{};
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{make(), SSL_free};
};

} // namespace rdsd::test
