#pragma once

#include "actors/messages.hpp"
#include "transport/protocol/wire/frame_reader.hpp"

#include <map>

namespace rdsd {

/// The part of a link that knows where the frames with each of the peer's tags go.
class link_routes {
public:
  /// What may wait under a tag for the group's word. A peer within its window sends fewer.
  static constexpr std::size_t max_held_frames = 65536;

  /// The sync under this tag comes next.
  result<> expect(const open_frame& open);
  /// Takes the frames. Each sync among them adds to `openings`, and with `needs_ticket` must have
  /// been expected. Link-local addresses get `scope`.
  result<> sort(std::vector<tagged_frame>& arrived, std::uint32_t scope, bool needs_ticket,
                std::vector<lane_opening>& openings);
  /// Sends each connection what `sort` has found for it.
  void hand_over();
  void attach(link_attach& order);
  void close(connection_tag tag);

private:
  struct route {
    enum class phase : std::uint8_t { expected, held, attached };

    lane_ticket ticket;
    phase state = phase::expected;
    /// Empty if the frames are of no use.
    connection_actor connection;
    link_id lane{};
    std::vector<frame> frames;
  };

  static void hand_over(route& target);

  std::map<connection_tag, route> routes_;
  std::vector<route*> touched_;
};

} // namespace rdsd
