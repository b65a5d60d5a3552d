#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"
#include "api/channel/layout.hpp"

#include <memory>

namespace rdsd::channel {

/// A channel, mapped into this process.
class mapping {
public:
  /// For the node: a sealed memfd with a new channel in it.
  static result<std::pair<std::shared_ptr<mapping>, unique_fd>> create();
  /// For a client. Fails if `memfd` holds no channel of a version that this build knows.
  static result<std::shared_ptr<mapping>> open(int memfd);

  /// For a new daemon. The journal's format vouches for the channel's; its client could change
  /// that.
  static result<std::shared_ptr<mapping>> adopt(int memfd);

  /// Takes over `channel_bytes` of mapped memory.
  explicit mapping(std::byte* base) : base_(base) {}
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;
  ~mapping();

  header& state() const { return *reinterpret_cast<header*>(base_); }
  area send_area() const { return area{base_ + send_area_offset}; }
  area receive_area() const { return area{base_ + receive_area_offset}; }

private:
  std::byte* base_;
};

} // namespace rdsd::channel
