#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

struct MHD_Daemon;

namespace rdsd::metrics {

using shared_page = std::shared_ptr<const std::string>;

/// Serves one page at /metrics, with one request for each connection.
///
/// libmicrohttpd speaks HTTP, and waits for no client. Connections are accepted here, since its own
/// limit would let idle clients keep a scraper out.
class http_server {
public:
  /// A further client takes the place of the oldest.
  static constexpr std::size_t max_clients = 32;
  static constexpr std::chrono::seconds longest_silence{10};
  static constexpr std::chrono::milliseconds between_arrivals{2};

  /// A failure of `source` is answered with status 503.
  static result<std::unique_ptr<http_server>> on(unique_fd listener,
                                                 std::function<result<shared_page>()> source);
  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;
  ~http_server();

  /// Serves on the calling thread, until it is told to stop.
  void run(const std::stop_token& stop);

private:
  struct callbacks;

  http_server(unique_fd listener, std::function<result<shared_page>()> source);
  /// Returns how long to leave the listener alone.
  std::chrono::milliseconds accept_one();

  unique_fd listener_;
  unique_fd wake_;
  std::function<result<shared_page>()> source_;
  MHD_Daemon* library_ = nullptr;
  /// Oldest first. The library owns them, and says when it is about to close one.
  std::deque<int> clients_;
};

} // namespace rdsd::metrics
