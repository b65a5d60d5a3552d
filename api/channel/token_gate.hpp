#pragma once

#include "api/channel/node_line.hpp"

/// How a descriptor is kept readable exactly while a queue in shared memory holds something.
/// The tokens in the descriptor, with one that is on its way, always number
/// `raised + owed + repeats`.
namespace rdsd::channel {

/// For the node, after it has published something with a sequentially consistent write.
template <class SendToken>
void raise_token(token_state& token, SendToken send_token) {
  if (token.raised.load() != 0)
    return;
  token.signalling.fetch_add(1);
  if (token.raised.exchange(1) == 0)
    send_token();
  token.signalling.fetch_add(1);
}

/// Tokens take the kernel's memory, and a client that reads nothing has had edges enough.
inline constexpr std::uint32_t max_repeated_tokens = 32;

/// The same, but a descriptor that is readable already gets another token, since only a token is an
/// edge to epoll.
template <class SendToken>
void repeat_token(token_state& token, SendToken send_token) {
  if (token.raised.load() == 0 || token.repeats.load() >= max_repeated_tokens)
    return raise_token(token, send_token);
  token.signalling.fetch_add(1);
  token.repeats.fetch_add(1);
  send_token();
  token.signalling.fetch_add(1);
}

/// For a node whose predecessor may have died between raising the flag and sending its token.
/// Nobody knows whether that token is there, so it sends too many, and has the client count them:
/// a client that is in the middle of a call may take one for the missing token and one for this.
template <class SendToken>
void repair_token(token_state& token, SendToken send_token) {
  if (token.signalling.load() % 2 == 0)
    return;
  token.raised = 1;
  send_token();
  send_token();
  token.owed_is_unknown = 1;
  token.signalling.fetch_add(1);
}

/// After a crash, works out what is owed. Fails while the node is in the middle of signalling.
inline bool recount_tokens(token_state& token, node_line& line, token_kind kind) {
  token.owed_is_unknown = 0; // First, since the node may set it again at any time.
  const auto before = token.signalling.load();
  token.repeats = 0;
  const auto present = line.count_tokens(kind);
  const auto raised = token.raised.load();
  if (before % 2 != 0 || token.signalling.load() != before) {
    token.owed_is_unknown = 1;
    return false;
  }
  token.owed = present - std::min(present, raised);
  return true;
}

/// For a client that holds the queue's lock and has found it empty, or has found a crash. Returns
/// whether the queue is still empty at the second look; only then may a call report EAGAIN.
template <class IsEmpty>
bool lower_token(token_state& token, node_line& line, token_kind kind, IsEmpty is_empty) {
  if (token.owed_is_unknown != 0 && !recount_tokens(token, line, kind)) [[unlikely]]
    return is_empty();
  if (token.raised.load() != 0 && token.raised.exchange(0) != 0)
    ++token.owed;
  if (token.repeats.load() != 0) [[unlikely]]
    token.owed += token.repeats.exchange(0);
  const bool empty = is_empty();
  // The node may have seen the flag still up, and so have sent nothing: keep a token for it.
  if (!empty && token.owed > 0 && token.raised.exchange(1) == 0)
    --token.owed;
  if (token.owed > 0)
    token.owed -= line.take_tokens(kind, token.owed);
  return empty;
}

} // namespace rdsd::channel
