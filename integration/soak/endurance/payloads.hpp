#pragma once

#include "integration/soak/endurance/ledger.hpp"
#include "tests/seed.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

namespace rdsd::soak {

/// The start of each datagram. Its size and all its other bytes follow from this.
struct label {
  flow_key flow;
  std::uint64_t number = 0;
};

/// Makes datagrams and checks them. Most have up to 272 bytes, one in 256 up to 8 KiB, and one in
/// 16,384 up to 1 MiB.
class payloads {
public:
  static constexpr std::size_t most_body_bytes = std::size_t{1} << 20;
  static constexpr std::size_t most_bytes = sizeof(label) + most_body_bytes;

  explicit payloads(std::uint64_t seed) : noise_(2 * most_body_bytes, '\0') {
    test::dice luck{seed};
    for (std::size_t i = 0; i < noise_.size(); i += sizeof(std::uint64_t)) {
      const auto word = luck.any();
      std::memcpy(&noise_[i], &word, sizeof word);
    }
  }

  /// `room` must have `most_bytes`. Returns the datagram's size.
  std::size_t make(const label& name, char* room) const {
    const auto body = body_of(name);
    std::memcpy(room, &name, sizeof name);
    return sizeof name + body.copy(room + sizeof name, body.size());
  }

  /// Empty unless `make` would give exactly this.
  std::optional<label> check(std::string_view datagram) const {
    label name;
    if (datagram.size() < sizeof name)
      return std::nullopt;
    std::memcpy(static_cast<void*>(&name), datagram.data(), sizeof name);
    return datagram.substr(sizeof name) == body_of(name) ? std::optional{name} : std::nullopt;
  }

private:
  std::string_view body_of(const label& name) const {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    std::uint64_t hash = name.number;
    for (const std::uint32_t each : {name.flow.client, name.flow.destination, 0U}) {
      hash = (hash + each + 1) * odd;
      hash ^= hash >> 32;
    }
    std::size_t limit = 256;
    if (hash % 256 == 0)
      limit = hash % 16384 == 0 ? most_body_bytes : 8192;
    return {&noise_[(hash >> 14) % most_body_bytes], (hash >> 34) % (limit + 1)};
  }

  std::string noise_;
};

} // namespace rdsd::soak
