#pragma once

#include "actors/kernel/unfinished_work.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/kernel/courtship.hpp"
#include "transport/protocol/links/dial_schedule.hpp"
#include "transport/protocol/links/path_plan.hpp"

#include <deque>

namespace rdsd {

/// The part of a link group that has links to a Linux kernel: for each connection and transport
/// one at a time, so that an old link is read to its end before the next is begun.
class group_kernel_links {
public:
  /// A kernel that remembers another at our address opens 8 at once.
  static constexpr std::size_t max_waiting = 16;
  /// By a daemon that is told to stop.
  static constexpr std::chrono::milliseconds dials_are_awaited_for{500};

  group_kernel_links(rt::self<link_group_actor> self, node_context& node, path_plan& plan,
                     dial_schedule& schedule)
      : self_(self), node_(node), plan_(plan), schedule_(schedule) {}
  group_kernel_links(const group_kernel_links&) = delete;
  group_kernel_links& operator=(const group_kernel_links&) = delete;
  ~group_kernel_links();

  void on(kernel_link_offered& message);
  void on(const kernel_knock& message);
  void on(const link_demand& message);
  void on(const link_closed& message);
  void on(const return_borrowed& message);
  void on(const wind_down& message);
  /// For every dial of the group, before the schedule hears of its end. Returns whether it was one
  /// in the kernel's dialect that has failed.
  bool on(const dial_ended& message);
  /// These return how many links they applied to.
  std::uint32_t reset(const failure& cause);
  std::uint32_t steer(const link_order& order);
  /// Those that the settings no longer allow are read to their end first, like any other.
  std::uint32_t close_forbidden();

  /// Lets links in, closes them and dials, as is due. Native links come first.
  void review(bool has_native_links);
  /// The addresses to dial natively, given those of the connections that need a link.
  std::vector<address_pair> to_dial(std::vector<address_pair> needy) const;
  std::optional<link_time> deadline() const;
  /// It is too early to call the peer unreachable.
  bool is_trying() const { return courtship_.is_trying(self_.now()); }
  bool has_links() const;
  void describe(peer_status& peer) const;

private:
  enum class ending : std::uint8_t { fault, on_purpose };

  struct slot {
    /// In status. It stays the same from link to link.
    link_id number{};
    std::optional<kernel_link> current;
    link_time since;
    /// Set once the group has told it to close.
    std::optional<ending> closing;
    std::deque<kernel_link_offered> waiting;
    std::string last_down_reason;
    std::uint64_t resets = 0;

    bool is_vacant() const { return !current && waiting.empty(); }
  };

  using slot_name = std::pair<connection_key, transport_kind>;

  static link_path path_of(const slot_name& name) {
    return {{name.first.local, name.first.remote}, name.second};
  }
  bool is_disabled(const slot_name& name) const {
    return plan_.own_mode(path_of(name)) == link_mode::disabled;
  }
  void adopt_next(slot& each);
  static bool close(slot& each, failure cause, ending kind);
  void report_unserved_classes();
  void dial_rdma();

  rt::self<link_group_actor> self_;
  node_context& node_;
  path_plan& plan_;
  dial_schedule& schedule_;
  std::map<slot_name, slot> slots_;
  std::uint64_t resets_ = 0;
  kernel::courtship courtship_;
  bool is_winding_down_ = false;
  std::optional<link_time> dials_awaited_until_;
  std::optional<unfinished_work> dials_under_way_;
};

} // namespace rdsd
