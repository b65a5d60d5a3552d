#include "transport/security/management_call.hpp"

#include <fmt/core.h>

namespace rdsd {

result<management_call> management_call::begin(std::uint8_t service, const ip_address& node,
                                               const std::optional<cluster_key>& secret,
                                               std::string request) {
  if (request.size() > management_wire::max_request_bytes)
    return failure{EMSGSIZE,
                   fmt::format("the request has {} bytes, and one to another node at most {}",
                               request.size(), management_wire::max_request_bytes)};
  std::array<unsigned char, management_wire::salt_bytes> salt{};
  if (!fill_with_random(salt))
    return failure{EIO, "OpenSSL has no random bytes"};
  management_call call;
  call.service_ = service;
  call.node_ = node;
  call.secret_ = secret;
  call.salt_.assign(salt.begin(), salt.end());
  call.request_ = std::move(request);
  return call;
}

std::string management_call::question() const {
  using management_wire::form;
  if (!has_ticket())
    return management_wire::encode(form::ticket);
  return management_wire::encode(secret_ ? form::sealed : form::plain, part_) + ticket_ + salt_ +
         request_;
}

management_call::state management_call::take(std::string_view answer) {
  using management_wire::form;
  byte_reader fields{management_wire::as_bytes(answer)};
  const auto kind = fields.take<form>();
  if (kind == form::refusal) {
    refusal_ = fields.take<management_wire::refusal>();
    return fields.overran() ? state::forged : state::refused;
  }
  if (!has_ticket())
    return kind == form::ticket ? take_ticket(answer.substr(1)) : state::forged;
  return kind == (secret_ ? form::sealed : form::plain) ? take_part(answer) : state::forged;
}

management_call::state management_call::take_ticket(std::string_view ticket) {
  if (ticket.size() != management_wire::ticket_bytes)
    return state::forged;
  if (secret_) {
    seal_ = exchange_seal::derive(*secret_,
                                  management_wire::context_of(service_, node_, ticket, salt_));
    auto sealed = seal_ ? seal_->close(exchange_seal::request_place, {}, request_) : std::nullopt;
    if (!sealed) {
      refusal_ = management_wire::refusal::fault;
      return state::refused;
    }
    request_ = std::move(*sealed);
  }
  ticket_ = ticket;
  return state::going;
}

management_call::state management_call::take_part(std::string_view answer) {
  byte_reader fields{management_wire::as_bytes(answer.substr(1))};
  const auto part = fields.take<std::uint32_t>();
  const auto whole = fields.take<std::uint32_t>();
  if (fields.overran() || part != part_ || whole > management_wire::max_reply_bytes ||
      (part != 0 && whole != reply_bytes_))
    return state::forged;
  const auto payload = management_wire::as_text(fields.rest());
  const auto piece =
      seal_ ? seal_->open(std::uint64_t{part} + 1,
                          answer.substr(0, management_wire::reply_header_bytes), payload)
            : std::optional<std::string>{payload};
  if (!piece || piece->size() != std::min(management_wire::part_bytes, whole - reply_.size()))
    return state::forged;
  reply_bytes_ = whole;
  reply_ += *piece;
  ++part_;
  return reply_.size() == whole ? state::replied : state::going;
}

} // namespace rdsd
