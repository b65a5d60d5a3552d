// Prints facts for check.py: with --events the kinds of events, and with the path of samples.txt
// each sample as it is written today, with a remark if its recorded bytes are no longer read.
#include "api/base/node_event.hpp"
#include "integration/interfaces/samples/sample.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

namespace rdsd::samples {
namespace {

void print_events() {
  for (const auto& each : all_event_traits())
    fmt::print("event {:02}: {}, {}\n", static_cast<unsigned>(each.kind), each.name,
               to_string(each.priority));
}

bool is_read(const sample& each, const std::string& stored) try {
  return each.reads(stored);
} catch (const std::exception&) {
  return false;
}

void print_samples(const char* path) {
  std::map<std::string, std::string> recorded;
  std::ifstream record{path};
  for (std::string line; std::getline(record, line);)
    if (const auto colon = line.find(": "); colon != std::string::npos)
      recorded[line.substr(0, colon)] = line.substr(colon + 2);

  sample_list all;
  for (const auto add : {add_wire, add_services, add_channel, add_journal})
    add(all);
  for (const auto& each : all) {
    const auto [stored, is_new] = recorded.try_emplace(each.name, each.written);
    const bool is_understood = is_read(each, stored->second);
    if (is_new && !is_understood)
      throw std::runtime_error{each.name + " is not read as it was written"};
    fmt::print("{}: {}{}\n", each.name, each.written,
               is_understood ? "" : ", and the recorded bytes are no longer read as they were");
  }
}

} // namespace
} // namespace rdsd::samples

int main(int argc, char** argv) try {
  if (argc != 2)
    throw std::invalid_argument{"usage: rdsd-samples --events | RECORD"};
  if (std::string_view{argv[1]} == "--events")
    rdsd::samples::print_events();
  else
    rdsd::samples::print_samples(argv[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
