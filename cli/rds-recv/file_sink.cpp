#include "cli/rds-recv/file_sink.hpp"

#include "cli/common/formats.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

constexpr std::size_t most_named_senders = 16;

} // namespace

file_sink::file_sink(const std::string& path)
    : file_(path), buffer_(std::make_unique_for_overwrite<char[]>(RDSD_MAX_DATAGRAM)) {
  if (::isatty(file_.fd()) != 0)
    throw usage_error{"a file cannot go to a terminal: give a path, or redirect the output"};
}

void file_sink::accept(const rds::received& datagram) {
  const std::string_view bytes{buffer_.get(), datagram.size};
  const auto header = chunk_header::decode(bytes);
  if (!header)
    return ignore(datagram, "they are not from rds-send --file");
  const bool abandoned = header->what == chunk_header::kind::abandoned;
  if (!sender_id_) {
    if (header->offset != 0 || abandoned)
      return ignore(datagram, "the start of their file is missing");
    sender_id_ = datagram.sender_id;
    meter_.emplace(header->file_bytes);
  }
  if (datagram.sender_id != sender_id_)
    return ignore(datagram, "another file is being received");
  if (abandoned)
    throw_failure({ECANCELED, "the sender gave up"});
  if (header->offset != written_bytes_)
    throw_failure({EPROTO, fmt::format("the sender went on at byte {}", header->offset)});

  file_.write(bytes.substr(chunk_header::size));
  written_bytes_ += bytes.size() - chunk_header::size;
  meter_->update(written_bytes_);
  if (header->what == chunk_header::kind::end) {
    file_.commit();
    complete_ = true;
    meter_->finish("received");
  }
}

std::string file_sink::shortfall() const {
  return sender_id_
             ? fmt::format("the file is incomplete after {}", count_text(written_bytes_, "byte"))
             : "no file arrived";
}

void file_sink::ignore(const rds::received& datagram, std::string_view why) {
  if (ignored_senders_.size() == most_named_senders ||
      std::ranges::count(ignored_senders_, datagram.sender_id) > 0)
    return;
  ignored_senders_.push_back(datagram.sender_id);
  notice(fmt::format("ignoring datagrams from {}: {}", datagram.from.to_string(), why));
}

} // namespace rdsd::cli
