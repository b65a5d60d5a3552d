#include "api/channel/node/receive_writer.hpp"

#include "api/channel/node/idle_pages.hpp"
#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

constexpr std::uint32_t receive_chunk_bytes = 64U << 10;
constexpr std::uint32_t origin_record_bytes = word_bytes + sizeof(origin);

constexpr std::size_t max_counted_senders = 65536;

/// A congested port takes at most this much beyond its buffer: what senders had on the way.
constexpr std::uint32_t max_headroom_bytes = 8U << 20;

/// Calls `on_jump(from, to)` and `on_datagram(offset, header)` for what lies from `place` to
/// index `end`. Returns where that ends, or nothing if the area is corrupt.
template <class OnJump, class OnDatagram>
std::optional<cursor> walk(area received, cursor place, std::uint32_t end, OnJump on_jump,
                           OnDatagram on_datagram) {
  const auto is_place = [](std::uint32_t offset) {
    return offset >= page_bytes && offset <= area_bytes - word_bytes && offset % word_bytes == 0;
  };
  if (end - place.index > area_bytes / word_bytes)
    return std::nullopt;
  // At most a jump and an origin come before a datagram.
  for (int detours = 0; is_place(place.offset) && detours <= 2; ++detours) {
    if (place.index == end)
      return place;
    const auto record = received.header(place.offset);
    if (record.kind == record_kind::jump) {
      on_jump(place, record.length);
      place.offset = record.length;
    } else if (record.kind == record_kind::origin) {
      place.offset += origin_record_bytes;
    } else if (record.kind == record_kind::datagram && record.length <= max_datagram_bytes &&
               record.detail * word_bytes >= sizeof(origin) &&
               record.detail * word_bytes <= place.offset) {
      on_datagram(place.offset, record);
      place = {place.index + 1, place.offset + received_record_bytes(record)};
      detours = -1;
    } else {
      break;
    }
  }
  return std::nullopt;
}

} // namespace

receive_writer::receive_writer(const mapping& memory, chunk_gate admits)
    : state_(memory.state()), side_(state_.receive), area_(memory.receive_area()),
      admits_(std::move(admits)) {
  const extent first{receive_start.offset, page_bytes};
  chunks_.push_back({first, 0});
  chunk_end_ = first.end();
}

result<> receive_writer::take_over(std::uint32_t tail) {
  // The client may be reading meanwhile, though only as far as was published.
  cursor head;
  for (int tries = 0; tries < 1'000'000 && (tries == 0 || head != side_.head.place.load());
       ++tries) {
    head = side_.head.place;
    read_charge_ = written_charge_ = side_.head.charges[head.index % 2];
  }
  pages_.reset();
  trimmed_at_.reset();
  chunks_.clear();
  // Of each chunk only the pages that are in use can be found again. The others are simply free.
  std::uint32_t begin = head.offset;
  std::uint32_t first_index = head.index;
  const auto end_chunk = [&](cursor jump, std::uint32_t target) {
    begin = begin / page_bytes * page_bytes;
    chunk_end_ = whole_pages(jump.offset + word_bytes);
    chunks_.push_back({{begin, chunk_end_ - begin}, first_index});
    begin = target;
    first_index = jump.index;
  };
  const auto end =
      walk(area_, head, tail, end_chunk, [&](std::uint32_t offset, record_header record) {
        begin = std::min(begin, offset - record.detail * word_bytes);
        written_charge_ += charge_of(record.length);
      });
  if (!end)
    return failure{EPROTO, "a received datagram's record is invalid"};
  end_chunk(*end, 0);
  tail_ = *end;
  read_index_ = head.index;
  side_.tail = published_index_ = tail;
  side_.wake_at_charge = 0;
  return refresh();
}

std::map<std::pair<ip_address, socket_id>, std::uint32_t> receive_writer::unread_by_sender() const {
  std::map<std::pair<ip_address, socket_id>, std::uint32_t> counts;
  walk(
      area_, side_.head.place, tail_.index, [](cursor /*jump*/, std::uint32_t /*target*/) {},
      [&](std::uint32_t offset, record_header record) {
        origin from;
        std::memcpy(&from, area_.at(offset - record.detail * word_bytes), sizeof from);
        if (counts.size() < max_counted_senders || counts.contains({from.address, from.sender}))
          ++counts[{from.address, from.sender}];
      });
  return counts;
}

std::vector<receive_writer::unread_datagram> receive_writer::list_unread(std::uint32_t most) const {
  std::vector<unread_datagram> found;
  const cursor head = side_.head.place;
  walk(
      area_, head, head.index + std::min(most, tail_.index - head.index),
      [](cursor /*jump*/, std::uint32_t /*target*/) {},
      [&](std::uint32_t offset, record_header record) {
        origin from;
        std::memcpy(&from, area_.at(offset - record.detail * word_bytes), sizeof from);
        found.push_back({{from.address, static_cast<std::uint16_t>(from.port)},
                         head.index + static_cast<std::uint32_t>(found.size()),
                         record.length});
      });
  return found;
}

result<> receive_writer::refresh() {
  const std::uint32_t index = side_.head.place.load().index;
  const std::uint64_t charge = side_.head.charges[index % 2].load(relaxed);
  if (index - read_index_ > published_index_ - read_index_ || charge > written_charge_)
    return failure{EPROTO, "it has read what was never written"};
  // A chunk is done with once a datagram in a later one has been read.
  while (chunks_.size() > 1 && chunks_[1].first_index - read_index_ < index - read_index_) {
    if (pages_)
      pages_->release(chunks_.front().pages);
    chunks_.pop_front();
  }
  read_index_ = index;
  read_charge_ = charge;
  may_overrun_ = false;
  buffer_bytes_ = state_.receive_buffer_bytes();
  compatible_ = is_compatible(state_);
  full_at_charge_ =
      read_charge_ + buffer_bytes_ +
      (compatible_ ? compatible_headroom_bytes : std::min(buffer_bytes_, max_headroom_bytes));

  if (congested_ && !is_stalled_ && clears_with(read_charge_, read_index_)) {
    congested_ = false;
    area_ran_out_at_ = UINT64_MAX;
    side_.wake_at_charge = 0;
  } else if (congested_) {
    congest(); // The buffer's size may have changed.
  }
  return {};
}

bool receive_writer::publish() {
  const bool any = published_index_ != tail_.index;
  published_index_ = tail_.index;
  if (any)
    side_.tail = tail_.index;
  if (congested_ || is_over_limit())
    congest();
  return any;
}

std::uint64_t receive_writer::unread_bytes() const {
  return unread_charge() - std::min(unread_charge(), charge_of(0, unread_count()));
}

bool receive_writer::is_over_limit() const {
  return compatible_ ? unread_bytes() > buffer_bytes_ || unread_count() >= max_compatible_datagrams
                     : unread_charge() > buffer_bytes_;
}

std::uint64_t receive_writer::clears_at_charge() const {
  const auto half = std::min<std::uint64_t>(buffer_bytes_, area_ran_out_at_) / 2;
  // Linux wants less than half.
  const auto left = compatible_ && half != 0 ? half - 1 : half;
  return written_charge_ - std::min(written_charge_, left);
}

bool receive_writer::make_room(std::uint32_t size) {
  if (written_charge_ >= full_at_charge_) {
    congest();
    return false;
  }
  if (origin_record_bytes + size > room()) {
    const auto needed = whole_pages(origin_record_bytes + size + word_bytes);
    // Room beside a large datagram would mostly be left unused, or be borrowed and so keep the
    // next large one from taking its place.
    const bool is_large = needed > receive_chunk_bytes / 4;
    const auto pages = find_room(is_large ? needed : receive_chunk_bytes);
    auto answer = pages ? grant::given : grant::refused;
    if (pages && admits_)
      answer = admits_(*pages, unread_count() != 0, may_overrun_);
    if (answer != grant::given) {
      area_ran_out_at_ = unread_charge();
      congest();
    }
    if (answer == grant::refused) {
      is_stalled_ = is_stalled_ || unread_count() == 0;
      return false;
    }
    area_.set_header(tail_.offset, {pages->offset, record_kind::jump});
    pages_->occupy(*pages);
    chunks_.push_back({*pages, tail_.index});
    tail_.offset = pages->offset;
    chunk_end_ = is_large ? pages->offset + origin_record_bytes + size + word_bytes : pages->end();
  }
  area_.set_header(tail_.offset, {sizeof(origin), record_kind::origin});
  origin_offset_ = tail_.offset + word_bytes;
  std::memcpy(area_.at(origin_offset_), &origin_, sizeof origin_);
  tail_.offset += origin_record_bytes;
  return true;
}

std::optional<extent> receive_writer::find_room(std::uint32_t size) {
  if (!pages_) {
    pages_ = std::make_unique<page_map>();
    for (const auto& each : chunks_)
      pages_->occupy(each.pages);
  }
  const auto pinned = side_.pins.in_use();
  if (const auto pages = pages_->find_room(size, pinned))
    return pages;
  // A pin that is made meanwhile is for a datagram whose pages we have not released yet.
  std::array<std::atomic<extent>, max_pins> living;
  std::size_t count = 0;
  for (std::size_t i = 0; i < pinned.size(); ++i)
    if (const extent place = pinned[i];
        place.size != 0 && !has_lost_its_owner(side_.pins.holders[i]))
      living[count++] = place;
  const auto pages = pages_->find_room(size, {living.data(), count});
  is_stalled_ = !pages && count != 0;
  return pages;
}

std::optional<std::uint32_t> receive_writer::trim() {
  if (std::exchange(trimmed_at_, read_index_) == read_index_)
    return std::nullopt;
  std::vector<extent> kept;
  if (unread_count() == 0) {
    kept.push_back({tail_.offset, chunk_end_ - tail_.offset});
    origin_offset_ = 0; // The last one may be about to go.
  } else {
    for (const auto& each : chunks_)
      kept.push_back(each.pages);
  }
  // A datagram is pinned before it counts as read, so the `refresh` has seen to it that these show.
  for (const auto& place : living_pins(side_.pins)) {
    kept.push_back(place);
    trimmed_at_.reset();
  }
  return keep_only(area_, std::move(kept));
}

void receive_writer::congest() {
  congested_ = true;
  side_.wake_at_charge = std::max<std::uint64_t>(clears_at_charge(), 1);
}

} // namespace rdsd::channel
