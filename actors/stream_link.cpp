#include "actors/stream_link.hpp"

#include "actors/kernel/tcp_link.hpp"
#include "actors/link_base.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/protocol/packet_queue.hpp"

#include <algorithm>

namespace rdsd {
namespace {

struct stream_ready {
  bool readable = false;
};

/// A link sends itself this, so that packets that come together leave in one write.
struct write_due {};

class stream_link final : public link_base {
public:
  using handle = link_actor_with<stream_ready, write_due>;
  using link_base::on;

  stream_link(rt::self<handle> self, node_context& node, std::unique_ptr<byte_stream> stream,
              std::optional<dial_plan> plan)
      : link_base(self, node, stream->transport(), std::move(plan)), self_(self),
        stream_(std::move(stream)) {
    stream_->start(self.home(), [self](bool readable) { self.tell(stream_ready{readable}); });
  }

  void on(stream_ready& message) {
    if (!std::exchange(is_connected_, true)) {
      const auto ends = stream_->finish_connecting();
      if (!ends)
        return fail(ends.error());
      connected(ends->local, ends->remote);
      is_blocked_ = true; // The stream is still reporting that it is writable.
    }
    if (message.readable)
      read();
    if (is_blocked_ && !has_failed())
      write();
  }

  void on(write_due& /*message*/) {
    write_is_due_ = false;
    write();
  }

private:
  void send(packet content) override {
    output_.push(std::move(content));
    if (output_.footprint() > max_queued_bytes)
      fail({ENOBUFS, "the peer keeps sending, and reads nothing"});
    else if (!is_blocked_ && !std::exchange(write_is_due_, true))
      self_.tell(write_due{});
  }

  void copy_queued_packets() override { output_.return_borrowed(); }

  void shut_down() override {
    output_ = {};
    self_.quit();
  }

  void write() {
    std::array<iovec, 256> parts;
    while (!output_.is_empty()) {
      const auto written = stream_->write(output_.peek(parts));
      if (!written) {
        if (!has_hello()) // A kernel may have sent something before it reset the link.
          read();
        return fail(written.error());
      }
      if (*written == 0)
        break;
      output_.consume(*written);
    }
    is_blocked_ = !output_.is_empty();
    stream_->want_writable(is_blocked_);
  }

  /// Frames point into the block that they were read into. An idle link holds none.
  void read() {
    if (!input_ || input_.bytes().size() - begin_ < max_frame_bytes) {
      block fresh{block::standard_bytes};
      if (input_)
        std::ranges::copy(unparsed(), fresh.bytes().begin());
      input_ = std::move(fresh);
      end_ -= std::exchange(begin_, 0);
    }
    const auto size = stream_->read(input_.bytes().subspan(end_));
    if (!size)
      return is_knock() ? take_knock() : fail(size.error());
    end_ += *size;
    if (!has_hello() && kernel::opens_link(unparsed()).value_or(false))
      if (auto socket = stream_->take_socket())
        return hand_to_kernel_link(std::move(socket));
    begin_ += received(input_, unparsed());
    if (begin_ == end_) {
      input_ = {};
      begin_ = end_ = 0;
    }
  }

  bool is_knock() const {
    const auto& link = info();
    return !link.dialed && !has_hello() && end_ == 0 &&
           link.local.address.bytes < link.remote.address.bytes;
  }

  void take_knock() {
    rt::tell(node().node, kernel_knock{{info().local.address, info().remote.address}});
    give_way();
  }

  void hand_to_kernel_link(unique_fd socket) {
    const auto& link = info();
    const auto ends = link.dialed ? address_pair{link.dialers.from, link.dialers.to}
                                  : address_pair{link.local.address, link.remote.address};
    const auto start = unparsed();
    spawn_kernel_tcp_link(node(), {std::move(socket),
                                   ends,
                                   link.local,
                                   link.remote,
                                   {start.begin(), start.end()},
                                   give_way()});
  }

  byte_view unparsed() const { return input_.bytes().subspan(begin_, end_ - begin_); }

  rt::self<handle> self_;
  std::unique_ptr<byte_stream> stream_;
  packet_queue output_;
  block input_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool is_connected_ = false;
  bool is_blocked_ = false;
  bool write_is_due_ = false;
};

} // namespace

void spawn_stream_link(rt::loop& home, node_context& node, std::unique_ptr<byte_stream> stream,
                       std::optional<dial_plan> plan) {
  rt::spawn<stream_link>(home, std::ref(node), std::move(stream), std::move(plan));
}

} // namespace rdsd
