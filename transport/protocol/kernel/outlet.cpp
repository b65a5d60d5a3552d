#include "transport/protocol/kernel/outlet.hpp"

#include <algorithm>

namespace rdsd::kernel {

void outlet::note_written(sequence number, std::size_t bytes, link_time now) {
  if (written_ <= std::max(asked_through_, settled_))
    unasked_since_ = now;
  written_ = std::max(written_, number);
  unasked_bytes_ += bytes;
}

std::optional<link_time> outlet::proof_due(bool hurry) const {
  if (is_all_proven() || !has_caught_up())
    return std::nullopt;
  if (written_ <= asked_through_ || proofs_.size() >= max_proofs)
    return asked_at_ + ask_again_after;
  return hurry || unasked_bytes_ >= prompt_bytes ? unasked_since_ : unasked_since_ + delay;
}

void outlet::note_proof_asked(std::uint16_t port, link_time now) {
  if (proofs_.size() >= max_proofs) // On a slow link the oldest is the one that will be answered.
    proofs_.pop_back();
  proofs_.push_back({port, position()});
  asked_through_ = position();
  unasked_bytes_ = 0;
  asked_at_ = now;
}

std::optional<sequence> outlet::on_pong(std::uint16_t port) {
  const auto found = std::ranges::find(proofs_, port, &proof::port);
  if (found == proofs_.end())
    return std::nullopt;
  const auto proven = found->position;
  proofs_.erase(proofs_.begin(), std::next(found));
  return proven;
}

} // namespace rdsd::kernel
