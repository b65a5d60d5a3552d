#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"
#include "api/channel/layout.hpp"

#include <memory>
#include <mutex>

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

  /// For the node, on any thread. It expires when the send area's pages are given back or unmapped,
  /// so a device that has them registered must let go.
  std::weak_ptr<const void> life_of_send_pages() const;
  void end_life_of_send_pages() const;

private:
  std::byte* base_;
  mutable std::mutex life_mutex_;
  mutable std::shared_ptr<const void> send_life_;
};

} // namespace rdsd::channel
