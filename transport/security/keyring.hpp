#pragma once

#include "transport/protocol/wire/hello.hpp"
#include "transport/security/key_file.hpp"

#include <openssl/types.h>

#include <memory>
#include <span>

namespace rdsd {

/// The keys that a node accepts, ready for TLS. It never changes, so all loops share one.
class keyring {
public:
  static result<std::shared_ptr<const keyring>> of(std::span<const cluster_key> keys);

  /// In the order of the key file.
  const std::vector<key_id>& ids() const { return ids_; }
  /// TLS's pre-shared key, or null.
  const cluster_key* secret(key_id id) const;
  SSL_CTX* context() const { return context_.get(); }

private:
  std::vector<key_id> ids_;
  std::vector<cluster_key> secrets_;
  std::shared_ptr<SSL_CTX> context_;
};

/// None if there is no ring.
inline std::span<const key_id> ids_of(const std::shared_ptr<const keyring>& ring) {
  return ring ? std::span{ring->ids()} : std::span<const key_id>{};
}

/// "`action`: what OpenSSL says of its latest failure on this thread".
failure openssl_failure(int code, std::string_view action);

} // namespace rdsd
