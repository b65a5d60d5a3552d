#include "transport/security/management_seal.hpp"

#include "api/base/codec.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

namespace rdsd {
namespace {

using gcm_tag = std::array<unsigned char, exchange_seal::tag_bytes>;

const unsigned char* octets_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Sealing fills in `tag`, and opening checks it.
std::optional<std::string> run_gcm(bool seals, const cluster_key& key, std::uint64_t place,
                                   std::string_view header, std::string_view input, gcm_tag& tag) {
  std::array<unsigned char, 12> nonce{};
  byte_writer{std::as_writable_bytes(std::span{nonce})}.put(place);
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner{EVP_CIPHER_CTX_new(),
                                                                         EVP_CIPHER_CTX_free};
  auto* cipher = owner.get();
  std::string output(input.size(), '\0');
  auto* out = reinterpret_cast<unsigned char*>(output.data());
  int size = 0;
  const auto feed = [&](unsigned char* to, std::string_view text) {
    return text.empty() ||
           EVP_CipherUpdate(cipher, to, &size, octets_of(text), static_cast<int>(text.size())) == 1;
  };
  const auto pass_tag = [&](int which_way) {
    return EVP_CIPHER_CTX_ctrl(cipher, which_way, static_cast<int>(tag.size()), tag.data()) == 1;
  };
  if (cipher != nullptr &&
      EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, key.data(), nonce.data(),
                        seals ? 1 : 0) == 1 &&
      feed(nullptr, header) && feed(out, input) && (seals || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
      EVP_CipherFinal_ex(cipher, out + output.size(), &size) == 1 &&
      (!seals || pass_tag(EVP_CTRL_AEAD_GET_TAG)))
    return output;
  ERR_clear_error(); // The TLS sessions of this thread would take it for theirs.
  return std::nullopt;
}

} // namespace

result<std::shared_ptr<const management_keys>>
management_keys::of(std::span<const cluster_key> keys) {
  // An embedded node may be running while its program exits.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  auto made = std::make_shared<management_keys>();
  for (const auto& key : keys) {
    const auto secret = keyed_hash(key, "rdsd management key");
    if (!secret)
      return failure{EIO, "cannot derive a management key: OpenSSL has no HMAC-SHA-256"};
    made->secrets_.push_back(*secret);
  }
  return std::shared_ptr<const management_keys>{std::move(made)};
}

std::optional<cluster_key> keyed_hash(const cluster_key& key, std::string_view text) {
  cluster_key hash{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), octets_of(text), text.size(),
           hash.data(), nullptr) != nullptr)
    return hash;
  ERR_clear_error();
  return std::nullopt;
}

bool fill_with_random(std::span<unsigned char> bytes) {
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1)
    return true;
  ERR_clear_error();
  return false;
}

std::optional<exchange_seal> exchange_seal::derive(const cluster_key& secret,
                                                   std::string_view context) {
  const auto key = keyed_hash(secret, context);
  return key ? std::optional{exchange_seal{*key}} : std::nullopt;
}

std::optional<std::string> exchange_seal::close(std::uint64_t place, std::string_view header,
                                                std::string_view text) const {
  gcm_tag tag{};
  auto sealed = run_gcm(true, key_, place, header, text, tag);
  if (sealed)
    sealed->append(tag.begin(), tag.end());
  return sealed;
}

std::optional<std::string> exchange_seal::open(std::uint64_t place, std::string_view header,
                                               std::string_view sealed) const {
  if (sealed.size() < tag_bytes)
    return std::nullopt;
  gcm_tag tag{};
  const auto size = sealed.size() - tag_bytes;
  std::ranges::copy_n(octets_of(sealed) + size, tag_bytes, tag.begin());
  return run_gcm(false, key_, place, header, sealed.substr(0, size), tag);
}

} // namespace rdsd
