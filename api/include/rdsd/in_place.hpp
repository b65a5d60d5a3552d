// Datagrams that are written and read in the socket's own memory. `rds::socket` hands these out.
// SPDX-License-Identifier: BSD-3-Clause
//
// Any thread may use their bytes, but the thread that got one must commit, release or destroy it.
#pragma once

#include <rdsd/error.hpp>
#include <rdsd/types.hpp>

#include <cstddef>
#include <memory>
#include <span>

namespace rds {

/// Room for one datagram. It is abandoned unless it is committed.
class claim {
public:
  /// Empty once it has ended or been moved from.
  std::span<std::byte> bytes() const noexcept { return {data_.get(), data_ ? size_ : 0}; }

  /// Sends the first `size` bytes. If it throws, the claim is still held.
  void commit(std::size_t size, send_options options = {}) {
    detail::checked(rds_commit(data_.get(), size, options.cookie, options.deadline.milliseconds()));
    static_cast<void>(data_.release());
  }
  /// Sends all of it.
  void commit() { commit(size_); }
  void abandon() noexcept { data_.reset(); }

private:
  friend class socket;
  struct abandoner {
    void operator()(std::byte* data) const noexcept { rds_abandon(data); }
  };

  claim(void* data, std::size_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}

  std::unique_ptr<std::byte, abandoner> data_;
  std::size_t size_;
};

/// A datagram that has been received and still lies where it arrived.
class borrowed_datagram {
public:
  /// Empty once it has been released or moved from.
  std::span<const std::byte> bytes() const noexcept { return {data_.get(), data_ ? size_ : 0}; }
  std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(bytes().data()), bytes().size()};
  }
  const endpoint& from() const noexcept { return from_; }
  /// The sending socket's `id()`.
  std::uint64_t sender_id() const noexcept { return sender_id_; }

  void release() noexcept { data_.reset(); }

private:
  friend class socket;
  struct releaser {
    void operator()(const std::byte* data) const noexcept { rds_release(data); }
  };

  borrowed_datagram(const void* data, std::size_t size, const endpoint& from,
                    std::uint64_t sender_id)
      : data_(static_cast<const std::byte*>(data)), size_(size), from_(from),
        sender_id_(sender_id) {}

  std::unique_ptr<const std::byte, releaser> data_;
  std::size_t size_;
  endpoint from_;
  std::uint64_t sender_id_;
};

} // namespace rds
