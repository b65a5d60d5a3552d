#include "tests/sim/cluster.hpp"

#include "actors/socket/client_line.hpp"

namespace rdsd::sim {
namespace {

class descriptor_line final : public client_line {
public:
  explicit descriptor_line(std::shared_ptr<descriptor> kernel) : kernel_(std::move(kernel)) {}
  descriptor_line(const descriptor_line&) = delete;
  descriptor_line& operator=(const descriptor_line&) = delete;
  ~descriptor_line() override { kernel_->dropped = true; }

  std::shared_ptr<void> watch_for_hang_up(rt::loop& /*home*/,
                                          std::function<void()> on_hang_up) override {
    kernel_->on_hang_up = std::move(on_hang_up);
    return {nullptr, [kernel = kernel_](void*) { kernel->on_hang_up = nullptr; }};
  }

  bool has_hung_up() const override { return kernel_->closed; }
  void signal_readable() override { ++kernel_->tokens[0]; }
  void signal_writable() override { kernel_->has_ballast = false; }
  void signal_event() override { ++kernel_->tokens[1]; }
  void close_events() override { kernel_->tokens[1] = 0; }
  std::optional<std::uint64_t> channel_bytes() const override { return std::nullopt; }
  std::size_t descriptors() const override { return 0; }
  bool has_events() const override { return false; }
  result<unique_fd> share_channel() override { return system_failure("simulated", ENOSYS); }
  result<unique_fd> share_events() override { return share_channel(); }

private:
  std::shared_ptr<descriptor> kernel_;
};

} // namespace

client& cluster::open(std::size_t node, const endpoint& where, const applicant& by) {
  const auto memory = channel::mapping::create()->first;
  const auto cookie = memory->state().cookie = clients_.size() + 1;
  memory->state().id = draw_socket_id(node);
  memory->state().partition_choice.store(by.choice);
  auto& opened = clients_.emplace_back(memory, [this, node, cookie] { return ring(node, cookie); });
  add_socket(node, {.memory = memory,
                    .line = std::make_shared<descriptor_line>(opened.kernel()),
                    .poll =
                        [kernel = opened.kernel()] {
                          if (kernel->closed && kernel->on_hang_up)
                            kernel->on_hang_up();
                        },
                    .wanted = where,
                    .binder = by.who});
  return opened;
}

client& cluster::bind(std::size_t node, std::uint16_t port, const applicant& by) {
  auto& opened = open(node, {address(node), port}, by);
  do
    poll(node);
  while (settle_actors(node) && !opened.is_bound());
  return opened;
}

} // namespace rdsd::sim
