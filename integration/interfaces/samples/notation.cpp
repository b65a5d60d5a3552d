// How a sample's bytes are written in the record.
#include "api/base/unique_fd.hpp"
#include "integration/interfaces/samples/sample.hpp"

#include <fmt/core.h>

#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

namespace rdsd::samples {
namespace {

std::string to_hex(byte_view some) {
  std::string text;
  for (const auto each : some)
    text += fmt::format("{:02x}", std::to_integer<unsigned>(each));
  return text;
}

bytes from_hex(const std::string& text) {
  bytes some;
  for (std::size_t at = 0; at < text.size(); at += 2)
    some.push_back(static_cast<std::byte>(std::stoul(text.substr(at, 2), nullptr, 16)));
  return some;
}

/// Each run of words that are not zero, behind its offset.
std::string to_runs(int file) {
  std::string text;
  off_t run_end = -1;
  for (off_t at = 0; (at = lseek(file, at, SEEK_DATA)) >= 0;) {
    for (const off_t end = lseek(file, at, SEEK_HOLE); at < end; at += 8) {
      std::array<std::byte, 8> word{};
      if (pread(file, word.data(), word.size(), at) <= 0 || word == decltype(word){})
        continue;
      text += (at == run_end ? "" : fmt::format(" @{:x} ", at)) + to_hex(word);
      run_end = at + 8;
    }
  }
  return text;
}

unique_fd from_runs(const std::string& text) {
  unique_fd file{memfd_create("sample", MFD_CLOEXEC)};
  std::istringstream words{text};
  off_t size = 0;
  bool is_whole = words >> std::hex >> size && ftruncate(file.get(), size) == 0;
  for (std::string place, digits; is_whole && words >> place >> digits;) {
    const auto run = from_hex(digits);
    is_whole =
        pwrite(file.get(), run.data(), run.size(), std::stol(place.substr(1), nullptr, 16)) > 0;
  }
  if (!is_whole)
    throw std::runtime_error{"cannot make the file"};
  return file;
}

} // namespace

sample of_bytes(std::string name, byte_view written, std::function<bool(byte_view)> reads) {
  return {std::move(name), to_hex(written), [reads = std::move(reads)](const std::string& text) {
            return !reads || reads(from_hex(text));
          }};
}

sample of_file(std::string name, int written, std::function<bool(int)> reads) {
  return {
      std::move(name), fmt::format("{:x}", lseek(written, 0, SEEK_END)) + to_runs(written),
      [reads = std::move(reads)](const std::string& text) { return reads(from_runs(text).get()); }};
}

} // namespace rdsd::samples
