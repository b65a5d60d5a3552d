#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace rdsd {

/// A counted reference to uninitialised bytes. Bytes that were shared are not written again.
class block {
public:
  /// Blocks of exactly this size are recycled through a short list per thread.
  static constexpr std::size_t standard_bytes = 512U << 10;

  block() = default;
  explicit block(std::size_t size);
  block(const block& other) noexcept : header_(other.header_) {
    if (header_ != nullptr)
      header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  block(block&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  block& operator=(block other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~block() {
    if (header_ != nullptr)
      release();
  }

  explicit operator bool() const { return header_ != nullptr; }
  std::span<std::byte> bytes() const {
    return {reinterpret_cast<std::byte*>(header_ + 1), header_->size};
  }

private:
  struct header {
    std::atomic<std::size_t> references;
    std::size_t size;
  };

  void release() noexcept;

  header* header_ = nullptr;
};

} // namespace rdsd
