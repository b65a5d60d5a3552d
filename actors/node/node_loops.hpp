#pragma once

#include "actors/node_context.hpp"
#include "transport/journal/log.hpp"

#include <deque>

namespace rdsd {

/// A node's loops, each with its context and its log in the journal. End the actors before this.
class node_loops {
public:
  node_loops(const node_settings& settings, std::uint64_t node_id,
             const std::vector<rt::loop*>& homes, const std::function<void(bool failed)>& stop);

  node_context& first() { return contexts_.front(); }
  std::deque<node_context>& all() { return contexts_; }
  const std::deque<node_context>& all() const { return contexts_; }

  /// Takes the node's identity from the journal in `file`, or gives a fresh one `incarnation`, and
  /// shares what it holds out among the loops, however many wrote it.
  result<> open_journal(int file, std::uint64_t incarnation);
  /// Starts the node actor. It carries on from the journal, with the sockets in `survivors`.
  void start(std::vector<open_request> survivors);

private:
  std::vector<std::unique_ptr<journal::log>> logs_;
  std::deque<node_context> contexts_;
  std::shared_ptr<journal::image> past_;
};

} // namespace rdsd
