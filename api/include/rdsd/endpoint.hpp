// Addresses for the C++ interface. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/error.hpp>

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rds {

/// An IPv4 or IPv6 address with a port. It can be a key of ordered and unordered containers.
class endpoint {
public:
  /// 0.0.0.0:0
  endpoint() noexcept { name_.v4.sin_family = AF_INET; }

  /// From a `sockaddr_in` or `sockaddr_in6`.
  endpoint(const sockaddr* name, socklen_t length) {
    if (length >= sizeof(sockaddr_in) && name->sa_family == AF_INET) {
      std::memcpy(&name_.v4, name, offsetof(sockaddr_in, sin_zero));
    } else if (length >= sizeof(sockaddr_in6) && name->sa_family == AF_INET6) {
      std::memcpy(&name_.v6, name, sizeof name_.v6);
      name_.v6.sin6_flowinfo = 0;
    } else {
      throw error{EAFNOSUPPORT, "the socket address is neither IPv4 nor IPv6"};
    }
  }

  /// Reads a numeric `ADDR:PORT` or `[ADDR]:PORT`. Throws EINVAL.
  static endpoint parse(std::string_view text) {
    const auto [host, port] = split(text);
    return look_up(host, port, AI_NUMERICHOST).front();
  }

  /// Like `parse`, but also looks up a host name, which may block. Throws EHOSTUNREACH if that
  /// fails. Gives at least one endpoint, and IPv4 first, so that both ends choose alike.
  static std::vector<endpoint> resolve(std::string_view text) {
    const auto [host, port] = split(text);
    return resolve(host, port);
  }
  static std::vector<endpoint> resolve(std::string_view host, std::uint16_t port) {
    return look_up(host, port, 0);
  }

  bool is_v6() const noexcept { return name_.v4.sin_family == AF_INET6; }
  std::uint16_t port() const noexcept { return ntohs(name_.v4.sin_port); }
  endpoint with_port(std::uint16_t port) const noexcept {
    endpoint other = *this;
    other.name_.v4.sin_port = htons(port);
    return other;
  }

  /// The numeric address alone. A link-local one ends in `%` and its interface's index.
  std::string address() const {
    std::array<char, INET6_ADDRSTRLEN> digits{};
    if (!is_v6())
      return inet_ntop(AF_INET, &name_.v4.sin_addr, digits.data(), digits.size());
    std::string text = inet_ntop(AF_INET6, &name_.v6.sin6_addr, digits.data(), digits.size());
    if (name_.v6.sin6_scope_id != 0)
      text.append("%").append(std::to_string(name_.v6.sin6_scope_id));
    return text;
  }

  /// As `parse` reads it.
  std::string to_string() const {
    std::string text = is_v6() ? "[" : "";
    return text.append(address()).append(is_v6() ? "]:" : ":").append(std::to_string(port()));
  }

  /// For the C interface.
  const sockaddr* data() const noexcept { return reinterpret_cast<const sockaddr*>(&name_); }
  socklen_t size() const noexcept { return is_v6() ? sizeof name_.v6 : sizeof name_.v4; }

  friend bool operator==(const endpoint& a, const endpoint& b) noexcept {
    return a.bytes() == b.bytes();
  }
  friend std::strong_ordering operator<=>(const endpoint& a, const endpoint& b) noexcept {
    return a.bytes() <=> b.bytes();
  }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const endpoint& where) {
    return out << where.to_string();
  }

private:
  friend struct std::hash<endpoint>;

  std::string_view bytes() const noexcept {
    return {reinterpret_cast<const char*>(&name_), size()};
  }

  [[noreturn]] static void reject(std::string_view text, std::string_view complaint) {
    throw error{EINVAL, std::string{"'"}.append(text).append("' ").append(complaint)};
  }

  static std::pair<std::string_view, std::uint16_t> split(std::string_view text) {
    const auto colon = text.rfind(':');
    if (colon == std::string_view::npos || text.ends_with(']'))
      reject(text, "lacks a port: write HOST:PORT");
    const auto host = text.substr(0, colon);
    if (host.empty())
      reject(text, "lacks a host: write HOST:PORT");
    if (!host.starts_with('[') && host.find(':') != std::string_view::npos)
      reject(text, "is ambiguous: write an IPv6 address as [ADDR]:PORT");
    const auto digits = text.substr(colon + 1);
    std::uint16_t port = 0;
    const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
    if (problem != std::errc{} || end != digits.data() + digits.size())
      reject(digits, "is not a port: expected a number from 0 to 65535");
    return {host, port};
  }

  static std::vector<endpoint> look_up(std::string_view text, std::uint16_t port, int flags) {
    const bool bracketed = text.starts_with('[') && text.ends_with(']');
    const std::string host{bracketed ? text.substr(1, text.size() - 2) : text};
    constexpr std::string_view not_numeric = "is not an IPv4 or IPv6 address";
    // The resolver would read 10.1 as 10.0.0.1, and 010.0.0.1 as 8.0.0.1.
    in_addr v4{};
    const bool dotted = host.find_first_not_of("0123456789.") == std::string::npos;
    if (host.find('\0') != std::string::npos ||
        (dotted && inet_pton(AF_INET, host.c_str(), &v4) != 1))
      reject(text, not_numeric);

    addrinfo hints{};
    hints.ai_socktype = SOCK_DGRAM;
    hints.ai_flags = bracketed || host.find(':') != std::string::npos ? AI_NUMERICHOST : flags;
    addrinfo* first = nullptr;
    if (const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
      if (hints.ai_flags == AI_NUMERICHOST)
        reject(text, not_numeric);
      throw error{EHOSTUNREACH, "cannot resolve '" + host + "': " + gai_strerror(status)};
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, freeaddrinfo};

    std::vector<endpoint> found;
    for (const bool v6 : {false, true}) {
      for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        const auto where = endpoint{entry->ai_addr, entry->ai_addrlen}.with_port(port);
        if (where.is_v6() == v6 && std::find(found.begin(), found.end(), where) == found.end())
          found.push_back(where);
      }
    }
    return found;
  }

  /// Family and port lie at the same place in both. Bytes that mean nothing are zero.
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
  } name_{};
};

} // namespace rds

template <>
struct std::hash<rds::endpoint> {
  std::size_t operator()(const rds::endpoint& where) const noexcept {
    return std::hash<std::string_view>{}(where.bytes());
  }
};
