#include "actors/kernel/tcp_link.hpp"

#include "actors/kernel/kernel_link_base.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/protocol/wire/packet_queue.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

struct socket_ready {};
struct output_due {};

/// Linux frees a message as soon as TCP has acknowledged it, so every byte that this socket has
/// taken must be read, however the link ends.
class kernel_tcp_link final : public kernel_link_base {
public:
  using handle = kernel_link_actor_with<socket_ready, output_due, patience_over>;
  using kernel_link_base::on;

  kernel_tcp_link(rt::self<handle> self, node_context& node, kernel_stream stream)
      : kernel_link_base(self, node, transport_kind::tcp, std::move(stream.dial)), self_(self),
        socket_(std::move(stream.socket)), start_(std::move(stream.start)),
        patience_(self.home(), self.reminder<patience_over>()) {
    tcp::give_up_after(socket_.get(), node.settings.peer_timeout);
    if (const auto welcome = was_dialed() ? result<>{} : arrived_from(stream.remote); !welcome)
      fail(welcome.error());
    else
      established({stream.ends.local, stream.ends.remote}, stream.local, stream.remote);
  }

  void on(socket_ready& /*message*/) {
    if (is_reading())
      read();
    if (is_blocked_)
      write();
  }

  void on(output_due& /*message*/) {
    write_is_due_ = false;
    write();
  }

  void on(patience_over& /*message*/) {
    if (has_failed())
      return;
    if (!is_adopted())
      fail(cause_);
    else if (stage_ == stage::proving)
      end_output();
    else
      read_out();
  }

private:
  enum class stage : std::uint8_t { open, proving, draining };

  void send(packet content) override {
    if (stage_ == stage::draining)
      return;
    output_.push(std::move(content));
    if (output_.footprint() > max_queued_bytes)
      break_off({ENOBUFS, "the peer keeps sending, and reads nothing"});
    else if (!is_blocked_ && !std::exchange(write_is_due_, true))
      self_.tell(output_due{});
  }

  void copy_queued_packets() override { output_.return_borrowed(); }

  void set_paused(bool paused) override {
    is_paused_ = paused;
    if (!start_.empty()) { // Only now would what lies ahead of a bad header have somewhere to go.
      received(std::exchange(start_, {}));
      hand_over();
    }
    watch();
  }

  void close(failure cause) override {
    if (stage_ != stage::open)
      return end_output();
    // A link that is not let in waits too: a kernel would come straight back.
    begin_closing(std::move(cause));
    patience_.start(close_patience);
  }

  void shut_down() override {
    output_ = {};
    is_blocked_ = false;
    watch_.reset();
    self_.quit();
  }

  void begin_closing(failure cause) {
    stage_ = stage::proving;
    cause_ = std::move(cause);
    announce_closing();
  }

  void break_off(failure cause) {
    if (stage_ == stage::open)
      begin_closing(std::move(cause));
    end_output();
  }

  void end_output() {
    if (std::exchange(stage_, stage::draining) == stage::draining)
      return;
    output_ = {};
    is_blocked_ = false;
    tcp::end_output(socket_.get());
    patience_.start(is_paused_ ? 0ms : close_patience);
    watch();
  }

  /// Ends the link without the kernel's help.
  void read_out() {
    tcp::drop_arrivals(socket_.get());
    while (read())
      continue;
    fail(cause_);
  }

  /// Returns whether there may be more.
  bool read() {
    const block input{block::standard_bytes};
    const auto size = tcp::read(socket_.get(), input.bytes());
    if (!size) {
      fail(stage_ == stage::open ? size.error() : cause_);
      return false;
    }
    received(input.bytes().first(*size));
    hand_over();
    return *size != 0 && !has_failed();
  }

  void write() {
    std::array<iovec, 256> parts;
    while (!output_.is_empty()) {
      const auto written = tcp::write(socket_.get(), output_.peek(parts));
      if (!written)
        return break_off(written.error());
      if (*written == 0)
        break;
      output_.consume(*written);
    }
    is_blocked_ = !output_.is_empty();
    watch();
  }

  bool is_reading() const { return !is_paused_ && !has_failed(); }

  /// Epoll reports a hang-up even to one who asks for nothing, so that one has no watch.
  void watch() {
    const auto events = (is_reading() ? EPOLLIN : 0U) | (is_blocked_ ? EPOLLOUT : 0U);
    if (events == 0)
      watch_.reset();
    else if (watch_)
      watch_->change(events);
    else
      watch_.emplace(self_.home(), socket_.get(), events, self_.reminder<socket_ready>());
  }

  rt::self<handle> self_;
  unique_fd socket_;
  std::vector<std::byte> start_;
  std::optional<rt::watch> watch_;
  packet_queue output_;
  rt::timer patience_;
  stage stage_ = stage::open;
  /// Why it is closing.
  failure cause_;
  bool is_paused_ = true;
  bool is_blocked_ = false;
  bool write_is_due_ = false;
};

} // namespace

void spawn_kernel_tcp_link(node_context& node, kernel_stream stream) {
  rt::spawn<kernel_tcp_link>(*node.home, std::ref(node), std::move(stream));
}

} // namespace rdsd
