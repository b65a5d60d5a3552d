#include "actors/connection/ack_machine.hpp"

#include "actors/runtime/spawn.hpp"
#include "transport/protocol/delivery/ack_policy.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/protocol/wire/frame_writer.hpp"

namespace rdsd {
namespace {

class ack_machine {
public:
  using handle = ack_actor;
  static constexpr std::string_view kind = "ack machine";

  ack_machine(rt::self<handle> self, node_context& node, rt::envelope<ack_machine_ended> ended)
      : self_(self), node_(node), ended_(std::move(ended)),
        delay_(self.home(), self.reminder<ack_delay_over>()) {}

  void on(ack_owed& message) {
    if (std::exchange(link_, message.link) != message.link) {
      policy_ = {}; // An ack that is stuck in the old link must not hold this one up.
      ++packet_number_;
      way_ = std::move(message.way);
      tag_ = message.tag;
    }
    policy_.owe(message.ack, message.new_bytes, message.urgent);
    act();
  }

  void on(ack_carried& message) { policy_.carried(message.ack); }

  void on(packet_sent& message) {
    if (message.packet_number == packet_number_)
      policy_.landed();
    act();
  }

  void on(ack_delay_over& /*message*/) {
    policy_.delay_over();
    act();
  }

  void on(retire& /*message*/) { self_.quit(); }

private:
  void act() {
    if (const auto ack = policy_.take_due()) {
      auto alone = packet_of(*ack);
      alone.receipt = rt::sealed(self_.handle(), packet_sent{++packet_number_});
      rt::tell(way_, transmit{link_, std::move(alone)});
      node_.counters.add(counter::bare_acks_sent);
    } else if (policy_.is_waiting() && !delay_.is_running()) {
      delay_.start(ack_policy::delay);
    }
  }

  packet packet_of(const ack_frame& ack) const {
    if (!tag_)
      return kernel::writer::bare_ack(ack.acknowledged);
    frame_writer out{*tag_, frame_writer::small_frame_bytes};
    out.write(ack);
    return std::move(out).finish_control();
  }

  rt::self<handle> self_;
  node_context& node_;
  rt::envelope<ack_machine_ended> ended_;
  rt::timer delay_;
  ack_policy policy_;
  rt::actor_of<transmit> way_;
  link_id link_{};
  std::optional<connection_tag> tag_;
  std::uint64_t packet_number_ = 0;
};

} // namespace

ack_actor spawn_ack_machine(rt::loop& home, node_context& node,
                            rt::envelope<ack_machine_ended> ended) {
  return rt::spawn<ack_machine>(home, std::ref(node), std::move(ended));
}

} // namespace rdsd
