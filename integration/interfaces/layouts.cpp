// Names the types whose bytes pass between programs that may be of different releases. check.py
// reads their layouts, and those of their members, off the compiler's debug information.
#include "api/base/node_event.hpp"
#include "api/base/question.hpp"
#include "api/channel/layout.hpp"
#include "api/control/keeper_protocol.hpp"
#include "transport/journal/records.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/protocol/wire/link_frames.hpp"
#include "transport/security/management_wire.hpp"

namespace rdsd {

struct recorded_types {
  channel::header channel_header;
  channel::record_header record_header;
  channel::origin origin;
  channel::send_flag send_flag;
  channel::request channel_request;
  channel::wipe_flag wipe_flag;
  channel::annotation annotation;
  channel::setback setback;

  control::request request;
  control::reply reply;
  control::keeper::message keeper_message;

  journal::record journal_record;

  // The wire's fields are written one by one, so the samples hold their places. Here are their
  // values.
  frame_type frame;
  refusal_reason refusal;
  drop_reason drop;
  link_mode mode;
  transport_kind transport;
  key_verdict verdict;
  service_kind service;
  answer_status answer;
  event_transport over;
  name_status name;
  name_refusal name_refused;
  management_wire::form form;
  management_wire::refusal management_refusal;
};

} // namespace rdsd
