#include "actors/metrics/http_server.hpp"

#include "api/base/address.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <microhttpd.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>

namespace rdsd::metrics {
namespace {

constexpr std::size_t request_bytes = 16U << 10;
/// What a client that does not read can hold of the kernel's memory, which links need too.
constexpr int send_buffer_bytes = 64 << 10;
/// Without descriptors or memory the listener stays readable.
constexpr std::chrono::milliseconds wait_when_short{100};

MHD_Result respond(MHD_Connection* client, unsigned status, const shared_page& body) {
  auto holder = std::make_unique<shared_page>(body);
  auto* response = MHD_create_response_from_buffer_with_free_callback_cls(
      body->size(), const_cast<char*>(body->data()),
      [](void* held) { delete static_cast<shared_page*>(held); }, holder.get());
  if (response == nullptr)
    return MHD_NO;
  std::ignore = holder.release();
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                          status == MHD_HTTP_OK ? "text/plain; version=0.0.4; charset=utf-8"
                                                : "text/plain; charset=utf-8");
  if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  const auto queued = MHD_queue_response(client, status, response);
  MHD_destroy_response(response);
  return queued;
}

MHD_Result decline(MHD_Connection* client, unsigned status, const std::string& why) {
  return respond(client, status, std::make_shared<const std::string>(why + '\n'));
}

} // namespace

struct http_server::callbacks {
  /// It is called when the headers are in. Answering then has the library read no body.
  static MHD_Result on_request(void* server, MHD_Connection* client, const char* path,
                               const char* method, const char* /*version*/, const char* /*body*/,
                               std::size_t* /*body_bytes*/, void** /*state*/) try {
    if (std::string_view{path} != "/metrics")
      return decline(client, MHD_HTTP_NOT_FOUND, "rdsd serves only /metrics");
    if (const std::string_view verb{method}; verb != "GET" && verb != "HEAD")
      return decline(client, MHD_HTTP_METHOD_NOT_ALLOWED, "/metrics can only be read");
    const auto page = static_cast<http_server*>(server)->source_();
    return page ? respond(client, MHD_HTTP_OK, *page)
                : decline(client, MHD_HTTP_SERVICE_UNAVAILABLE, page.error().text);
  } catch (const std::exception&) {
    return MHD_NO;
  }

  static void on_connection(void* server, MHD_Connection* client, void** /*state*/,
                            MHD_ConnectionNotificationCode what) {
    if (what == MHD_CONNECTION_NOTIFY_CLOSED)
      std::erase(static_cast<http_server*>(server)->clients_,
                 MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
  }
};

http_server::http_server(unique_fd listener, std::function<result<shared_page>()> source)
    : listener_(std::move(listener)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      source_(std::move(source)) {}

result<std::unique_ptr<http_server>> http_server::on(unique_fd listener,
                                                     std::function<result<shared_page>()> source) {
  std::unique_ptr<http_server> made{new http_server{std::move(listener), std::move(source)}};
  if (made->wake_)
    made->library_ = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, nullptr, nullptr, &callbacks::on_request,
        made.get(), MHD_OPTION_NOTIFY_CONNECTION, &callbacks::on_connection, made.get(),
        MHD_OPTION_CONNECTION_LIMIT, static_cast<unsigned>(2 * max_clients),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, request_bytes, MHD_OPTION_CONNECTION_TIMEOUT,
        static_cast<unsigned>(longest_silence.count()), MHD_OPTION_END);
  if (made->library_ == nullptr)
    return system_failure("cannot serve metrics");
  return made;
}

http_server::~http_server() {
  if (library_ != nullptr)
    MHD_stop_daemon(library_);
}

void http_server::run(const std::stop_token& stop) {
  using clock = std::chrono::steady_clock;
  const std::stop_callback on_stop{stop, [this] { eventfd_write(wake_.get(), 1); }};
  const int clients = MHD_get_daemon_info(library_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
  for (clock::time_point next_arrival; !stop.stop_requested();) {
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(next_arrival - clock::now());
    const bool accepts = pause.count() <= 0;
    int wait_ms = accepts ? -1 : static_cast<int>(pause.count());
    if (MHD_UNSIGNED_LONG_LONG due_ms = 0; MHD_get_timeout(library_, &due_ms) == MHD_YES)
      wait_ms = accepts ? static_cast<int>(due_ms) : std::min(wait_ms, static_cast<int>(due_ms));
    std::array<pollfd, 3> watched{{{accepts ? listener_.get() : -1, POLLIN, 0},
                                   {clients, POLLIN, 0},
                                   {wake_.get(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), wait_ms);
    if (watched[0].revents != 0)
      next_arrival = clock::now() + accept_one();
    MHD_run(library_);
  }
}

std::chrono::milliseconds http_server::accept_one() try {
  socket_address from;
  unique_fd arrived{
      accept4(listener_.get(), from.get(), &from.length, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!arrived)
    return errno == EAGAIN || errno == ECONNABORTED ? between_arrivals : wait_when_short;
  setsockopt(arrived.get(), SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes, sizeof send_buffer_bytes);
  tcp::give_up_after(arrived.get(), longest_silence);
  if (clients_.size() == max_clients) {
    const linger drop_unsent{1, 0};
    setsockopt(clients_.front(), SOL_SOCKET, SO_LINGER, &drop_unsent, sizeof drop_unsent);
    shutdown(clients_.front(), SHUT_RDWR);
    clients_.pop_front();
  }
  clients_.push_back(arrived.get());
  // The library closes it even if it fails.
  if (const int fd = arrived.release();
      MHD_add_connection(library_, fd, from.get(), from.length) != MHD_YES)
    std::erase(clients_, fd);
  return between_arrivals;
} catch (const std::bad_alloc&) {
  return wait_when_short;
}

} // namespace rdsd::metrics
