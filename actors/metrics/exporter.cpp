#include "actors/metrics/exporter.hpp"

#include "actors/metrics/http_server.hpp"
#include "actors/metrics/page.hpp"
#include "actors/os/allowances.hpp"
#include "api/base/signals_blocked.hpp"
#include "transport/tcp/tcp_socket.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <filesystem>
#include <future>
#include <thread>

namespace rdsd::metrics {
namespace {

/// However many ask, the loops are asked no more often.
constexpr std::chrono::seconds page_lasts{1};
/// Half of Prometheus's own default.
constexpr std::chrono::seconds loops_answer_within{5};
constexpr std::chrono::milliseconds look_for_stop_every{50};
constexpr int extra_niceness = 10;

std::optional<std::uint64_t> count_descriptors() {
  std::error_code failed;
  std::uint64_t count = 0;
  for (std::filesystem::directory_iterator each{"/proc/self/fd", failed}, end;
       !failed && each != end; each.increment(failed))
    ++count;
  return failed ? std::nullopt : std::optional{count - 1}; // One is the folder's own.
}

class exporter {
public:
  exporter(host& node, std::string version)
      : node_(node), process_{std::move(version), std::chrono::system_clock::now()} {}

  result<> start(unique_fd listener) {
    auto server = http_server::on(std::move(listener), [this] { return page(); });
    if (!server)
      return server.error();
    server_ = std::move(*server);
    const signals_blocked for_the_thread;
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      pthread_setname_np(pthread_self(), "rdsd-metrics");
      // On Linux this is the calling thread's alone.
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + extra_niceness);
      stop_ = stop;
      server_->run(stop);
    }};
    return {};
  }

private:
  using clock = std::chrono::steady_clock;

  result<shared_page> page() {
    if (page_ && clock::now() < page_expires_)
      return page_;
    const auto node = take_snapshot();
    if (!node)
      return node.error();
    book_.update(node->status);
    process_.open_descriptors = count_descriptors();
    process_.descriptor_limit = descriptor_limit();
    page_ = std::make_shared<const std::string>(write_page(*node, book_, process_));
    page_expires_ = clock::now() + page_lasts;
    return page_;
  }

  /// Loops that are stuck have one question to answer, however many scrapes fail meanwhile.
  result<node_snapshot> take_snapshot() {
    if (!answer_.valid() || answer_.wait_for(clock::duration{}) == std::future_status::ready) {
      const auto promise = std::make_shared<std::promise<node_snapshot>>();
      answer_ = promise->get_future();
      answer_due_ = clock::now() + loops_answer_within;
      node_.take_snapshot([promise](node_snapshot got) { promise->set_value(std::move(got)); });
    }
    while (clock::now() < answer_due_ && !stop_.stop_requested())
      if (answer_.wait_for(look_for_stop_every) == std::future_status::ready)
        return std::exchange(answer_, {}).get();
    return failure{ETIMEDOUT, "the node's loops do not answer"};
  }

  host& node_;
  process_facts process_;
  series_book book_;
  shared_page page_;
  clock::time_point page_expires_;
  std::future<node_snapshot> answer_;
  clock::time_point answer_due_;
  std::stop_token stop_;
  std::unique_ptr<http_server> server_;
  /// It alone uses all of the above, and so ends first.
  std::jthread thread_;
};

} // namespace

result<unique_fd> listen(const endpoint& where) {
  auto listener = tcp::listen(where);
  if (!listener)
    return system_failure("cannot serve metrics on " + to_string(where), listener.error().code);
  return listener;
}

result<std::shared_ptr<void>> start_exporter(host& node, unique_fd listener, std::string version) {
  auto made = std::make_shared<exporter>(node, std::move(version));
  if (const auto started = made->start(std::move(listener)); !started)
    return started.error();
  return std::shared_ptr<void>{std::move(made)};
}

} // namespace rdsd::metrics
