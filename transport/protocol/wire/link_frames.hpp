#pragma once

#include "transport/protocol/classes/class_table.hpp"
#include "transport/protocol/links/rails.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <optional>

/// The frames with which two link groups run their links. They are used only if both hellos have
/// `feature_link_groups`. docs/wire-format.md gives their bytes.
namespace rdsd {

/// Says which opening of a connection a sync belongs to.
struct lane_ticket {
  /// Rises with each ticket of the sender's incarnation.
  std::uint64_t serial = 0;
  /// The latest of the receiver's tickets for this connection that the sender had seen.
  std::uint64_t seen = 0;
  /// It agrees to the ticket `seen`. Otherwise it proposes this link.
  bool answers = false;

  friend bool operator==(const lane_ticket&, const lane_ticket&) = default;
};

/// Comes before the sync under `tag`.
struct open_frame {
  connection_tag tag{};
  lane_ticket ticket;

  friend bool operator==(const open_frame&, const open_frame&) = default;
};

/// Nothing follows under `tag` until it is opened again.
struct leave_frame {
  connection_tag tag{};

  friend bool operator==(const leave_frame&, const leave_frame&) = default;
};

struct probe_frame {
  std::uint64_t serial = 0;

  friend bool operator==(const probe_frame&, const probe_frame&) = default;
};

struct echo_frame {
  /// The probe's, or 0 for a sign of life that nobody asked for.
  std::uint64_t serial = 0;

  friend bool operator==(const echo_frame&, const echo_frame&) = default;
};

/// All that a group tells its peer of itself. It goes on every link whenever it changes.
struct roster {
  /// A link that the sender dialed or has confirmed.
  struct vouched_link {
    /// What the receiver said on that link.
    std::uint64_t token = 0;
    bool confirmed = false;

    friend bool operator==(const vouched_link&, const vouched_link&) = default;
  };

  /// A path that the sender's operator has drained or disabled, as the holder of this sees it.
  struct restriction {
    link_path path;
    link_mode mode = link_mode::drained;

    friend bool operator==(const restriction&, const restriction&) = default;
  };

  std::vector<rail> rails;
  std::vector<vouched_link> links;
  std::vector<restriction> restrictions;
  /// Only for a peer with `feature_classes`.
  std::vector<class_mark> marks;

  friend bool operator==(const roster&, const roster&) = default;
};

struct roster_frame {
  /// Rises with each roster of the sender's incarnation.
  std::uint64_t serial = 0;
  /// Random, and said on this link alone.
  std::uint64_t token = 0;
  roster content;

  friend bool operator==(const roster_frame&, const roster_frame&) = default;
};

enum class drop_reason : std::uint8_t {
  failed = 1,
  silent = 2,
  rail_down = 3,
  disabled = 4,
  surplus = 5,
  unconfirmed = 6,
};

/// The sender has given up another link of the group.
struct drop_frame {
  bool dialed_by_sender = false;
  /// From its dialer's hello.
  std::uint64_t dial = 0;
  drop_reason reason = drop_reason::failed;

  friend bool operator==(const drop_frame&, const drop_frame&) = default;
};

using link_frame =
    std::variant<open_frame, leave_frame, probe_frame, echo_frame, roster_frame, drop_frame>;

std::vector<std::byte> encode(const link_frame& content);

struct parsed_link_frame {
  link_frame content;
  std::size_t size = 0;
};

/// Reads the frame at the start of `input`. Empty if that is incomplete, or belongs to a
/// connection.
result<std::optional<parsed_link_frame>> parse_link_frame(byte_view input);

} // namespace rdsd
