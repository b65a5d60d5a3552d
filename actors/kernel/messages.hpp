#pragma once

#include "actors/link_messages.hpp"
#include "transport/protocol/kernel/reader.hpp"

/// Messages about links in the kernel's dialect. Include actors/messages.hpp, which has the rest.
///
/// Such a link carries one connection, and talks to it directly. The link group dials, and lets
/// one link after another have the connection.
namespace rdsd {

struct kernel_link {
  kernel_link_actor handle;
  link_id id{};
  connection_key key;
  transport_kind transport = transport_kind::tcp;
  bool dialed = false;
  /// The transport's own two ends.
  endpoint local;
  endpoint remote;
};

/// Link -> node, which adds the connection -> link group.
struct kernel_link_offered {
  kernel_link link;
  connection_actor connection;
};

/// Link -> node -> link group: a higher address has connected and hung up without a word, which is
/// how Linux asks to be called.
struct kernel_knock {
  address_pair ends;
};

/// Link group -> node: whoever knocked has not answered.
struct knock_unanswered {
  ip_address address;
};

/// Link group -> node -> connection: the kernel answers only over TCP, which has no other class
/// than 0.
struct class_unserved {
  connection_key key;
};

/// Link group -> link: no earlier link is in your way.
struct kernel_link_adopt {
  connection_actor connection;
  rt::envelope<link_closed> closed;
};

/// Link -> connection, before anything else.
struct kernel_link_ready {
  kernel_link_actor link;
  link_id id{};
  transport_kind transport = transport_kind::tcp;
  rt::envelope<link_close> close;
};

/// Link -> connection.
struct kernel_input {
  link_id link{};
  transport_kind transport = transport_kind::tcp;
  kernel::input content;
};

/// Link -> connection: send nothing new, and close me once what you have sent is proven.
struct kernel_link_closing {
  link_id link{};
};

/// Link -> connection, after all of its input.
struct kernel_link_lost {
  link_id link{};
};

/// Connection -> link: whether to stop reading. From the link group it means: wait for your turn,
/// however long that takes.
struct link_pause {
  bool paused = false;
};

struct kernel_check {};

/// To the node, and on to its link groups: the daemon is about to exit, so read out and close all
/// kernel links. The node then stops.
struct wind_down {
  bool has_met_kernel = false;
};
struct wind_down_check {};

} // namespace rdsd
