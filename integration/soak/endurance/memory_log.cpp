#include "integration/soak/endurance/memory_log.hpp"

namespace rdsd::soak {

void memory_log::sample(testbed& bed) {
  const auto mib = [&](std::size_t place, const char* figure) {
    return static_cast<double>(harness::memory_bytes(bed.node(place).process().pid(), figure)) /
           (1 << 20);
  };
  reading now;
  for (std::size_t place = 0; place < plan::steady_nodes; ++place) {
    constexpr double share = 1.0 / plan::steady_nodes;
    now.resident_mib += share * mib(place, "VmRSS");
    now.private_mib += share * mib(place, "RssAnon");
    now.shared_mib += share * mib(place, "RssShmem");
    now.descriptors +=
        share * static_cast<double>(harness::open_descriptors(bed.node(place).process().pid()));
  }
  double running = 0;
  for (std::size_t place = plan::steady_nodes; place < bed.size(); ++place)
    if (bed.node(place).process().running())
      now.restarted_mib += (mib(place, "VmRSS") - now.restarted_mib) / ++running;
  readings_.push_back(now);
}

bench::table memory_log::by_fifths() const {
  bench::table rows{{"Fifth of the run", "1", "2", "3", "4", "5"}};
  for (const auto& [name, figure] :
       {std::pair{"A daemon that is never restarted: resident, MiB", &reading::resident_mib},
        {"of which private", &reading::private_mib},
        {"of which channel and journal", &reading::shared_mib},
        {"its descriptors", &reading::descriptors},
        {"One of the others: resident, MiB", &reading::restarted_mib}}) {
    auto& row = rows.emplace_back(1, name);
    for (std::size_t fifth = 0; fifth < fifths; ++fifth)
      row.push_back(figure_text(median(fifth, figure)));
  }
  return rows;
}

void memory_log::judge(scorecard& score) const {
  constexpr double most_growth_percent = 10;
  for (const auto& [name, figure] : {std::pair{"resident memory", &reading::resident_mib},
                                     {"private memory", &reading::private_mib},
                                     {"descriptors", &reading::descriptors}})
    score.at_most(std::string{"Growth of "} + name + ", second fifth to last, %",
                  100 * (median(fifths - 1, figure) / median(1, figure) - 1), most_growth_percent);
}

double memory_log::median(std::size_t fifth, double reading::* figure) const {
  const std::size_t first = fifth * readings_.size() / fifths;
  std::vector values{readings_.at(first).*figure};
  for (auto i = first + 1; i < (fifth + 1) * readings_.size() / fifths; ++i)
    values.push_back(readings_[i].*figure);
  return median_of(std::move(values));
}

} // namespace rdsd::soak
