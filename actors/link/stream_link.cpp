#include "actors/link/stream_link.hpp"

#include "actors/events/raise.hpp"
#include "actors/kernel/tcp_link.hpp"
#include "actors/link/link_base.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/protocol/kernel/courtship.hpp"
#include "transport/protocol/wire/packet_queue.hpp"
#include "transport/security/tls_session.hpp"

#include <algorithm>

namespace rdsd {
namespace {

struct stream_ready {
  bool readable = false;
};

/// A link sends itself this, so that packets that come together leave in one write.
struct write_due {};

struct hold_over {};

/// Linux redials at once when a link that was accepted is closed, so one that is refused for its
/// address stays open for so long, unread. A crowd is not kept waiting.
constexpr std::chrono::milliseconds hold_refused_for{500};
constexpr std::size_t hold_among_strangers = 16;

class stream_link final : public link_base {
public:
  using handle = link_actor_with<stream_ready, write_due, hold_over>;
  using link_base::on;

  stream_link(rt::self<handle> self, node_context& node, std::unique_ptr<byte_stream> stream,
              std::optional<dial_plan> plan)
      : link_base(self, node, stream->transport(), std::move(plan)), self_(self),
        stream_(std::move(stream)) {
    stream_->start(self.home(), [self](bool readable) { self.tell(stream_ready{readable}); });
  }

  void on(stream_ready& message) {
    if (has_failed())
      return;
    if (!std::exchange(is_connected_, true)) {
      const auto ends = stream_->finish_connecting();
      if (!ends)
        return fail(ends.error());
      if (const auto welcome = connected(ends->local, ends->remote); !welcome)
        return turn_away(welcome.error());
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

  void on(hold_over& /*message*/) { self_.quit(); }

private:
  void turn_away(const failure& cause) {
    if (cause.code == EACCES && !info().dialed && node().commons->strangers <= hold_among_strangers)
      held_ = stream_->take_socket();
    fail(cause);
  }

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
    if (held_)
      hold_timer_.start(hold_refused_for);
    else
      self_.quit();
  }

  bool has_room_for_turn(std::size_t bytes) override {
    if (has_output())
      return false;
    if (std::exchange(unsent_limit_, bytes) != bytes)
      stream_->limit_unsent(bytes);
    if (most_unsent_ >= bytes)
      most_unsent_ = stream_->unsent();
    if (most_unsent_ < bytes)
      return true;
    is_blocked_ = true;
    stream_->want_writable(true);
    return false;
  }

  void end_turns() override {
    if (std::exchange(unsent_limit_, 0) != 0)
      stream_->limit_unsent(0);
  }

  void mark_packets(std::uint8_t dscp) override { stream_->mark_packets(dscp); }

  bool has_output() const { return !output_.is_empty() || (cipher_ && !cipher_->output().empty()); }

  void write() {
    while (has_output() && !has_failed()) {
      const auto written = write_some();
      if (!written) {
        if (is_at_start_) // A kernel may have sent something before it reset the link.
          read();
        return fail(written.error());
      }
      if (*written == 0)
        break;
      most_unsent_ += *written;
    }
    is_blocked_ = has_output();
    if (!has_failed())
      stream_->want_writable(is_blocked_);
    offer_turn();
  }

  /// Packets are encrypted as late as can be, since nothing overtakes them afterwards. The
  /// opening's own have left before there is a cipher: the peer's hello is its answer to them.
  result<std::size_t> write_some() {
    std::array<iovec, 256> parts;
    if (!cipher_) {
      auto written = stream_->write(output_.peek(parts));
      output_.consume(written ? *written : 0);
      return written;
    }
    if (cipher_->output().empty()) {
      auto taken = cipher_->seal(output_.peek(parts));
      if (!taken)
        return taken;
      output_.consume(*taken);
    }
    const auto sealed = cipher_->output();
    const iovec whole{const_cast<std::byte*>(sealed.data()), sealed.size()};
    auto written = stream_->write({&whole, 1});
    cipher_->consume(written ? *written : 0);
    return written;
  }

  void read() {
    if (cipher_)
      return read_sealed();
    const auto size = stream_->read(room());
    if (!size)
      return is_knock() ? take_knock() : fail(size.error());
    end_ += *size;
    if (is_at_start_ && kernel::opens_link(unparsed()).value_or(false))
      return hand_to_kernel_link();
    parse();
    if ((cipher_ = take_cipher())) {
      const auto rest = input_ ? unparsed() : byte_view{};
      const auto owner = std::exchange(input_, {});
      begin_ = end_ = 0;
      unseal(rest);
    }
  }

  void read_sealed() {
    const block sealed{block::standard_bytes};
    const auto size = stream_->read(sealed.bytes().first(2 * tls_session::batch_bytes));
    if (!size)
      return fail(size.error());
    unseal(sealed.bytes().first(*size));
  }

  void unseal(byte_view sealed) {
    for (bool more = true; more && !has_failed();) {
      const auto space = room();
      const bool has_news = !sealed.empty();
      const auto size = cipher_->open(sealed, space);
      if (!size) {
        node().counters.add(counter::authentication_failures);
        raise_peer_event(node(), node_event_kind::key_violation, info().remote.address,
                         size.error().text);
        return fail(size.error());
      }
      if (*size == 0 && has_news)
        received_part();
      end_ += *size;
      parse();
      more = *size == space.size();
    }
  }

  /// Frames point into the block that they were read into. Before the hello that is a small one.
  std::span<std::byte> room() {
    if (!input_ ||
        input_.bytes().size() - begin_ < (has_hello() ? max_frame_bytes : max_hello_bytes)) {
      block fresh{has_hello() ? block::standard_bytes : 2 * max_hello_bytes};
      if (input_)
        std::ranges::copy(unparsed(), fresh.bytes().begin());
      input_ = std::move(fresh);
      end_ -= std::exchange(begin_, 0);
    }
    return input_.bytes().subspan(end_);
  }

  /// An idle link holds no block.
  void parse() {
    begin_ += received(input_, unparsed());
    is_at_start_ = is_at_start_ && begin_ == 0;
    if (begin_ == end_) {
      input_ = {};
      begin_ = end_ = 0;
    }
  }

  bool is_knock() const {
    const auto& link = info();
    return !link.dialed && is_at_start_ && end_ == 0 &&
           kernel::we_call({link.local.address, link.remote.address}) &&
           node().settings.admission.check_kernel(link.remote.address);
  }

  void take_knock() {
    rt::tell(node().node, kernel_knock{{info().local.address, info().remote.address}});
    give_way();
  }

  void hand_to_kernel_link() {
    const auto& link = info();
    const auto ends = link.dialed ? address_pair{link.dialers.from, link.dialers.to}
                                  : address_pair{link.local.address, link.remote.address};
    if (const auto allowed = node().admit_kernel(ends.remote); !allowed)
      return turn_away(allowed.error());
    auto socket = stream_->take_socket();
    if (!socket)
      return fail({EPROTO, "the kernel's dialect needs a TCP socket"});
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
  /// Set from the peer's hello on, if the link is encrypted.
  std::unique_ptr<tls_session> cipher_;
  /// The socket of a link that was turned away.
  unique_fd held_;
  rt::timer hold_timer_{self_.home(), self_.reminder<hold_over>()};
  packet_queue output_;
  block input_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t unsent_limit_ = 0;
  /// No more than this waits in the stream, so it need not be asked before each small packet.
  std::size_t most_unsent_ = 0;
  bool is_connected_ = false;
  /// No byte of input has been taken yet.
  bool is_at_start_ = true;
  bool is_blocked_ = false;
  bool write_is_due_ = false;
};

} // namespace

void spawn_stream_link(rt::loop& home, node_context& node, std::unique_ptr<byte_stream> stream,
                       std::optional<dial_plan> plan) {
  rt::spawn<stream_link>(home, std::ref(node), std::move(stream), std::move(plan));
}

} // namespace rdsd
