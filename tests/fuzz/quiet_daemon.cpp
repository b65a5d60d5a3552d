#include "tests/fuzz/quiet_daemon.hpp"

#include "actors/control/client_descriptors.hpp"
#include "actors/control/client_door.hpp"
#include "actors/link/stream_link.hpp"
#include "actors/management/office.hpp"
#include "actors/node/node_loops.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/system.hpp"
#include "api/channel/mapping.hpp"
#include "tests/fuzz/harness.hpp"
#include "transport/journal/file.hpp"

#include <sys/epoll.h>

namespace rdsd::fuzz {
namespace {

constexpr std::size_t most_loops = 2;

class dead_network final : public link_driver {
public:
  transport_kind kind() const override { return transport_kind::tcp; }
  result<> listen(const ip_address& /*address*/) override { return {}; }
  void stop_listening(const ip_address& /*address*/) override {}
  void dial(dial_plan plan) override { plan.ended->cause = {ENETUNREACH, "there is no network"}; }
};

class one_address final : public host_addresses {
public:
  bool owns(const ip_address& address) override { return address == quiet_daemon::address(1); }

  result<ip_address> source_for(const ip_address& destination) override {
    if (destination.is_v4())
      return quiet_daemon::address(1);
    return system_failure("cannot reach it", ENETUNREACH);
  }

  result<> claim(const ip_address& address) override {
    return address.is_wildcard() || owns(address) ? result<>{}
                                                  : system_failure("not ours", EADDRNOTAVAIL);
  }

  std::vector<rail> survey() override { return {{quiet_daemon::address(1), 120}}; }
};

class paired_stream final : public byte_stream {
public:
  explicit paired_stream(unique_fd end) : end_(std::move(end)) {}

  void start(rt::loop& home, std::function<void(bool)> on_ready) override {
    watch_.emplace(
        home, end_.get(), EPOLLIN | EPOLLOUT,
        [on_ready = std::move(on_ready)](std::uint32_t events) { on_ready(events != EPOLLOUT); });
  }
  void want_writable(bool wanted) override {
    watch_->change(wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }

  result<ends> finish_connecting() override {
    return ends{{quiet_daemon::address(1), tcp_port}, {quiet_daemon::address(2), 40000}};
  }

  result<std::size_t> read(std::span<std::byte> buffer) override {
    const auto size = recv(end_.get(), buffer.data(), buffer.size(), 0);
    return size == 0 ? failure{ECONNRESET, "the peer has closed it"} : moved(size);
  }

  result<std::size_t> write(std::span<const iovec> parts) override {
    const msghdr all{.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
    return moved(sendmsg(end_.get(), &all, MSG_NOSIGNAL));
  }

  unique_fd take_socket() override {
    watch_.reset();
    return std::move(end_);
  }

private:
  static result<std::size_t> moved(ssize_t size) {
    if (size < 0 && errno != EAGAIN)
      return system_failure("the link is broken");
    return static_cast<std::size_t>(std::max<ssize_t>(size, 0));
  }

  unique_fd end_;
  std::optional<rt::watch> watch_;
};

std::array<unique_fd, 2> socket_pair_of(int type) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends.data()) == 0,
          "a socket pair can be made");
  return {unique_fd{ends[0]}, unique_fd{ends[1]}};
}

/// Making one takes longer than most inputs do.
rt::system& shared_system() {
  static auto* const only = new rt::system{most_loops};
  return *only;
}

} // namespace

struct quiet_daemon::parts {
  explicit parts(std::size_t count) : loop_count(std::min(count, most_loops)) {
    log::set_level(std::getenv("RDSD_FUZZ_LOG") == nullptr ? log::level::off : log::level::debug);
    auto journal = journal::create();
    require(static_cast<bool>(journal), "a journal can be made");
    keeper_pool.start_afresh(std::move(*journal));
    boot();
  }
  parts(const parts&) = delete;
  parts& operator=(const parts&) = delete;
  ~parts() { system.end_actors(); }

  void boot() {
    std::vector<rt::loop*> homes;
    while (homes.size() < loop_count)
      homes.push_back(&system.at(homes.size()));
    loops.emplace(node_settings{.socket_path = name}, 1, homes, [this](bool failed) {
      has_failed = has_failed || failed;
      has_stopped = true;
    });
    require(static_cast<bool>(loops->open_journal(keeper_pool.journal().get(), 1)),
            "a daemon can read its predecessor's journal");
    for (auto& each : loops->all()) {
      each.rdma_unavailable = "there is no network";
      each.drivers.push_back(std::make_unique<dead_network>());
    }
    loops->first().addresses = std::make_unique<one_address>();
    door.emplace(loops->first(), keeper_pool);
    agent.emplace(loops->first());
    std::vector<open_request> survivors;
    for (const auto& [id, each] : keeper_pool.sockets())
      survivors.push_back(
          {*channel::mapping::adopt(each->copy_channel().get()), line_for(keeper_pool, id), id});
    has_failed = has_stopped = false;
    loops->start(std::move(survivors));
    system.step(0); // The other loops begin once the node actor has recovered.
  }

  void crash() {
    const auto kept = keeper_pool.sockets();
    for (auto& each : loops->all())
      each.home->set_halted(true);
    system.end_actors();
    for (auto& each : loops->all())
      each.home->set_halted(false);
    for (const auto& [id, each] : kept) // A keeper would still have them.
      keeper_pool.hold(id, each);
  }

  rt::system& system = shared_system();
  std::size_t loop_count;
  /// It goes into the abstract names of sockets, which all processes share.
  std::string name = "fuzz-" + std::to_string(getpid());
  keepers keeper_pool{system.at(), name, false};
  std::optional<node_loops> loops;
  std::optional<client_door> door;
  std::optional<management::office> agent;
  bool has_stopped = false;
  bool has_failed = false;
};

quiet_daemon::quiet_daemon(std::size_t loops) : parts_(std::make_unique<parts>(loops)) {}

quiet_daemon::~quiet_daemon() = default;

ip_address quiet_daemon::address(std::uint8_t host) {
  return ip_address::from(in_addr{htonl(0x0a000000U + host)});
}

unique_fd quiet_daemon::connect() {
  auto ends = socket_pair_of(SOCK_SEQPACKET);
  parts_->door->admit_own(std::move(ends[0]));
  return std::move(ends[1]);
}

unique_fd quiet_daemon::accept_link() {
  auto ends = socket_pair_of(SOCK_STREAM);
  auto& there = parts_->loops->first().for_peer(address(2));
  spawn_stream_link(*there.home, there, std::make_unique<paired_stream>(std::move(ends[0])),
                    std::nullopt);
  return std::move(ends[1]);
}

void quiet_daemon::settle() {
  bool busy = true;
  for (int turns = 0; busy && turns < 50; ++turns) {
    busy = false;
    for (auto index = parts_->loop_count; index-- > 0;) {
      parts_->system.enter(index);
      busy = parts_->system.at(index).turn({}) || busy;
    }
  }
}

void quiet_daemon::restart() {
  parts_->crash();
  parts_->boot();
}

bool quiet_daemon::has_stopped() const {
  return parts_->has_stopped;
}

bool quiet_daemon::has_failed() const {
  return parts_->has_failed;
}

std::uint64_t quiet_daemon::count(counter which) const {
  std::uint64_t sum = 0;
  for (const auto& each : parts_->loops->all())
    sum += each.counters[which];
  return sum;
}

} // namespace rdsd::fuzz
