#pragma once

#include "transport/protocol/transport_kind.hpp"
#include "transport/protocol/wire/block.hpp"
#include "transport/security/keyring.hpp"

#include <sys/uio.h>

namespace rdsd {

/// One end of TLS 1.3 with a pre-shared key. It does no I/O: the peer's bytes go into `open`, and
/// ours come out of `output`. After a failure only `output` may be used, which may hold an alert.
class tls_session {
public:
  static constexpr std::size_t record_bytes = 16U << 10;
  /// The most that one call of `seal` takes.
  static constexpr std::size_t batch_bytes = 8 * record_bytes;

  struct terms {
    std::shared_ptr<const keyring> keys;
    key_id key{};
    /// Both ends must agree on it, so a handshake cannot be carried over to another transport.
    transport_kind transport = transport_kind::tcp;
    bool is_dialer = false;
    /// AES-GCM is good for 2^24.5 records under one key (RFC 8446, 5.5).
    std::uint32_t records_per_key = 1U << 23;
  };

  /// A dialer has output at once.
  static result<std::unique_ptr<tls_session>> start(terms agreed);
  tls_session(const tls_session&) = delete;
  tls_session& operator=(const tls_session&) = delete;
  ~tls_session();

  /// Takes bytes off the front of `input` until it is empty or `plain` is full, and returns how
  /// much of that it filled. It takes nothing beyond the record that it needs. A handshake fails
  /// with EACCES, and a record that is forged or damaged with EBADMSG.
  result<std::size_t> open(byte_view& input, std::span<std::byte> plain);
  /// Encrypts the first bytes of `parts`, and returns how many. The session must be established,
  /// and for more than a hello `output` must be empty.
  result<std::size_t> seal(std::span<const iovec> parts);

  /// Whether the peer has named our key, and whether it has proved that it has it.
  bool has_offered_key() const { return has_offered_key_; }
  bool is_established() const { return is_established_; }

  byte_view output() const;
  /// Those bytes of it have been sent.
  void consume(std::size_t bytes);

private:
  struct callbacks;

  explicit tls_session(terms agreed);
  result<> shake_hands();
  result<> seal_record(byte_view plain);

  terms terms_;
  std::string identity_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  /// What is left of the input of the present call.
  byte_view input_;
  /// Empty unless there is output.
  block output_;
  std::size_t output_begin_ = 0;
  std::size_t output_end_ = 0;
  std::uint32_t records_under_key_ = 0;
  bool has_offered_key_ = false;
  bool is_established_ = false;
};

} // namespace rdsd
