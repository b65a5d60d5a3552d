#pragma once

#include "transport/security/keyring.hpp"

namespace rdsd::test {

/// Each key is one of these bytes, 32 times. Null without any.
inline std::shared_ptr<const keyring> ring_of(const std::vector<unsigned char>& bytes) {
  std::vector<cluster_key> keys;
  for (const auto each : bytes)
    keys.emplace_back().fill(each);
  return keys.empty() ? nullptr : *keyring::of(keys);
}

} // namespace rdsd::test
