#pragma once

#include "transport/security/key_file.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// The keys and the cipher of remote management. docs/management.md gives the construction.
namespace rdsd {

/// What the holders of a management key derive from it. It never changes.
class management_keys {
public:
  static result<std::shared_ptr<const management_keys>> of(std::span<const cluster_key> keys);

  /// In the order of the key file.
  const std::vector<cluster_key>& secrets() const { return secrets_; }

private:
  std::vector<cluster_key> secrets_;
};

/// HMAC-SHA-256. Empty if OpenSSL fails.
std::optional<cluster_key> keyed_hash(const cluster_key& key, std::string_view text);
[[nodiscard]] bool fill_with_random(std::span<unsigned char> bytes);

/// AES-256-GCM under a key that serves for one request and its reply.
class exchange_seal {
public:
  static constexpr std::size_t tag_bytes = 16;
  /// The `place` of the request. Part N of the reply has N + 1.
  static constexpr std::uint64_t request_place = 0;

  /// `context` must hold all that the exchange is bound to, and never occur again.
  static std::optional<exchange_seal> derive(const cluster_key& secret, std::string_view context);

  /// No two texts may be sealed for one `place`. `header` is vouched for, and is no part of the
  /// result. Empty if OpenSSL fails.
  std::optional<std::string> close(std::uint64_t place, std::string_view header,
                                   std::string_view text) const;
  /// Empty unless `close` made it, under this key and for the same place and header.
  std::optional<std::string> open(std::uint64_t place, std::string_view header,
                                  std::string_view sealed) const;

private:
  explicit exchange_seal(const cluster_key& key) : key_(key) {}

  cluster_key key_;
};

} // namespace rdsd
