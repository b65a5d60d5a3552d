#include "testing/facade.hpp"

#include "api/client/embedding.hpp"

#include <fmt/core.h>

namespace rdsd::sim {
namespace {

std::string new_cluster_path() {
  static std::atomic<unsigned> made{0};
  return fmt::format("simulated:{}:{}", getpid(), ++made);
}

} // namespace

class facade::entrance final : public control::local_node {
public:
  entrance(std::shared_ptr<facade> cluster, std::optional<std::size_t> node)
      : cluster_(std::move(cluster)), node_(node),
        path_(cluster_->path_of(node.value_or(no_node))) {}

  const std::string& path() const override { return path_; }
  node_driver* driver() override { return getpid() == process_ ? cluster_.get() : nullptr; }

  result<unique_fd> connect() override {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return system_failure("cannot connect to the simulated node");
    unique_fd ours{ends[0]};
    unique_fd theirs{ends[1]};
    if (!cluster_->stage_.with(
            [&](world& /*nodes*/, front_desk& desk) { desk.admit(std::move(theirs), node_); }))
      return failure{ENETDOWN, "the simulated cluster has ended"};
    return ours;
  }

private:
  std::shared_ptr<facade> cluster_;
  std::optional<std::size_t> node_;
  std::string path_;
  pid_t process_ = getpid();
};

facade::facade(std::size_t node_count, std::uint64_t seed)
    : node_count_(node_count), path_(new_cluster_path()), stage_(node_count, seed, path_) {}

bool facade::install() {
  if (!rdsd_private_begin_simulation(*this))
    return false;
  for (std::size_t node = 0; node <= node_count_; ++node)
    rdsd_private_add_node(entrances_.emplace_back(std::make_shared<entrance>(
        shared_from_this(), node < node_count_ ? std::optional{node} : std::nullopt)));
  scheduler_.begin();
  return true;
}

void facade::withdraw() {
  scheduler_.end();
  stage_.end();
  for (const auto& each : std::exchange(entrances_, {}))
    rdsd_private_remove_node(*each);
  rdsd_private_end_simulation();
}

bool facade::ring(std::uint64_t cookie) {
  bool is_heard = false;
  stage_.with([&](world& /*nodes*/, front_desk& desk) { is_heard = desk.ring(cookie); });
  return is_heard;
}

std::string facade::path_of(std::size_t node) const {
  return node < node_count_ ? fmt::format("{}:{}", path_, node) : path_;
}

} // namespace rdsd::sim
