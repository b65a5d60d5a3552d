#include "tests/fuzz/harness.hpp"

#include <cstdio>
#include <cstdlib>

namespace rdsd::fuzz {
namespace {

/// It is followed by the number of zeroes, in three bytes.
constexpr std::string_view zeroes_mark = "\xa5\x5a";
constexpr std::size_t zeroes_code_bytes = zeroes_mark.size() + 3;
constexpr std::size_t shortest_coded_run = 64;
constexpr std::size_t max_small_parts = 200;

std::string shrink(std::string_view plain) {
  const std::string run(shortest_coded_run, '\0');
  std::string coded;
  for (auto at = plain.find(run); at != std::string_view::npos; at = plain.find(run)) {
    const auto end = std::min(plain.find_first_not_of('\0', at), plain.size());
    coded.append(plain.substr(0, at)).append(zeroes_mark);
    for (const unsigned shift : {0U, 8U, 16U})
      coded += static_cast<char>((end - at) >> shift);
    plain.remove_prefix(end);
  }
  return coded.append(plain);
}

/// A seed that is turned away would leave all behind that point untested, and nobody would notice.
void write_seeds(const std::string& folder) {
  int number = 0;
  for (const auto& each : seeds()) {
    const auto path = folder + "/seed-" + std::to_string(number++);
    auto* file = std::fopen(path.c_str(), "wb");
    require(file != nullptr, "the corpus folder can be written to");
    const auto written = std::fwrite(each.text().data(), 1, each.text().size(), file);
    require(std::fclose(file) == 0 && written == each.text().size(), "a seed can be written");
    std::fprintf(stderr, "trying %s\n", path.c_str());
    script input{bytes_of(each.text())};
    require(run(input), "every seed is taken as valid");
  }
}

} // namespace

void violated(const char* property) {
  std::fprintf(stderr, "property violated: %s\n", property);
  std::abort();
}

std::string script::piece() {
  const std::size_t size = take<std::uint16_t>();
  return expand(rest_.take_bytes(std::min(size, rest_.rest().size())));
}

std::string script::rest() {
  return expand(rest_.take_bytes(rest_.rest().size()));
}

std::string script::expand(byte_view coded) {
  std::string plain;
  for (auto text = text_of(coded);;) {
    const auto at = text.find(zeroes_mark);
    if (at == std::string_view::npos || text.size() - at < zeroes_code_bytes)
      return plain.append(text);
    byte_reader count{bytes_of(text.substr(at + zeroes_mark.size()))};
    const std::size_t low = count.take<std::uint16_t>();
    const auto zeroes = std::min(zeroes_left_, low | std::size_t{count.take<std::uint8_t>()} << 16);
    zeroes_left_ -= zeroes;
    plain.append(text.substr(0, at)).append(zeroes, '\0');
    text.remove_prefix(at + zeroes_code_bytes);
  }
}

seed& seed::piece(std::string_view bytes) {
  const auto coded = shrink(bytes);
  put(static_cast<std::uint16_t>(coded.size()));
  text_ += coded;
  return *this;
}

seed& seed::rest(std::string_view bytes) {
  text_ += shrink(bytes);
  return *this;
}

std::vector<std::string_view> choices::cut(std::string_view stream) {
  std::vector<std::string_view> parts;
  while (!stream.empty()) {
    const std::size_t size = 1 + below(256);
    parts.push_back(stream.substr(0, parts.size() < max_small_parts ? size : 65536 + size));
    stream.remove_prefix(parts.back().size());
  }
  return parts;
}

} // namespace rdsd::fuzz

/// Most of a run's time would go on fresh pages for large blocks, and on stacks of allocations.
/// LLVM's own symbolizer is in a large package, and addr2line comes with the compiler.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "quarantine_size_mb=4:malloc_context_size=6:external_symbolizer_path=/usr/bin/addr2line";
}

/// With `--write-seeds FOLDER` a target writes its seeds there, and exits.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (*argc == 3 && std::string_view{(*argv)[1]} == "--write-seeds") {
    rdsd::fuzz::write_seeds((*argv)[2]);
    std::exit(0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rdsd::fuzz::script input{std::as_bytes(std::span{data, size})};
  rdsd::fuzz::run(input);
  return 0;
}
