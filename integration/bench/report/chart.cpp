#include "integration/bench/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::bench {
namespace {

// The chart brings its own background, since an image cannot know the page's.
constexpr std::string_view opening = R"(<svg xmlns="http://www.w3.org/2000/svg" role="img"
 width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12">
<title>rdsd beside other messaging libraries and bare TCP</title>
<style>
.page {{ fill: #ffffff; stroke: #d0d7de }} text {{ fill: #1f2328 }} .note {{ fill: #59636e }}
.ours {{ fill: #0969da }} .variant {{ fill: #80b8f5 }} .rival {{ fill: #d9822b }}
.floor {{ fill: #afb8c1 }} line {{ stroke: #1f2328 }}
@media (prefers-color-scheme: dark) {{
.page {{ fill: #0d1117; stroke: #3d444d }} text {{ fill: #f0f6fc }} .note {{ fill: #9198a1 }}
.ours {{ fill: #4493f8 }} .variant {{ fill: #2a5a9c }} .floor {{ fill: #59636e }}
line {{ stroke: #f0f6fc }}
}}
</style>
<rect class="page" x="0.5" y="0.5" width="{2}" height="{3}" rx="6"/>
)";

constexpr int margin = 20;
constexpr int panel_width = 440;
constexpr int label_width = 145;
constexpr int longest_bar = 225;
constexpr int row_height = 19;
constexpr int heading_height = 42;

std::string_view style_of(const side& of) {
  if (of.name.starts_with("rdsd"))
    return of.name == "rdsd" ? "ours" : "variant";
  return of.name.starts_with("tcp") ? "floor" : "rival";
}

struct panel {
  std::string svg;
  int height = 0;
};

/// Bars from zero for the medians, and a line from the least to the most. Empty without figures.
panel panel_of(const case_result& subject) {
  const bool is_rate = subject.of.work.kind == traffic::stream;
  const metric& what =
      subject.of.work.kind == traffic::paced ? metrics::p999 : subject.of.shown.front();
  double largest = 0;
  // One stray run must not flatten the bars.
  for (const auto& side : subject.sides)
    if (const auto figure = side.figure(what))
      largest = std::max(largest, std::min(figure->most, 1.25 * figure->median));
  if (subject.of.baseline.empty() || largest == 0)
    return {};

  panel drawn{fmt::format("<text y=\"12\" font-weight=\"bold\">{}</text>\n"
                          "<text y=\"28\" class=\"note\">{}; {} is better</text>\n",
                          subject.of.title, what.heading, is_rate ? "more" : "less"),
              heading_height};
  const auto x_of = [&](double value) {
    return label_width + (longest_bar * std::min(value / largest, 1.0));
  };
  for (const auto& side : subject.sides) {
    const auto figure = side.figure(what);
    if (!figure)
      continue;
    drawn.svg += fmt::format(
        "<g transform=\"translate(0 {})\"><text x=\"{}\" y=\"8\" text-anchor=\"end\">{}</text>"
        "<rect class=\"{}\" x=\"{}\" y=\"-3\" width=\"{:.1f}\" height=\"14\"/>"
        "<line x1=\"{:.1f}\" x2=\"{:.1f}\" y1=\"4\" y2=\"4\"/>"
        "<text x=\"{:.1f}\" y=\"8\">{}</text></g>\n",
        drawn.height, label_width - 8, side.of.label, style_of(side.of), label_width,
        std::max(x_of(figure->median) - label_width, 1.0), x_of(figure->least), x_of(figure->most),
        x_of(figure->most) + 6, number_text(figure->median));
    drawn.height += row_height;
  }
  drawn.height += margin;
  return drawn;
}

} // namespace

std::string chart_of(const results& all) {
  // Rates are on the left, and delays on the right.
  std::array bottoms{margin, margin};
  std::string body;
  for (const auto& each : all.cases) {
    const std::size_t column = each.of.work.kind == traffic::stream ? 0 : 1;
    if (const panel drawn = panel_of(each); drawn.height > 0) {
      body += fmt::format("<g transform=\"translate({} {})\">\n{}</g>\n",
                          margin + (column * panel_width), bottoms.at(column), drawn.svg);
      bottoms.at(column) += drawn.height;
    }
  }
  const int width = 2 * (margin + panel_width);
  const int height = std::ranges::max(bottoms) + margin;
  return fmt::format(opening, width, height, width - 1, height - 1) + body +
         fmt::format(
             "<text x=\"{}\" y=\"{}\" class=\"note\">Bars are medians of {} runs, and lines "
             "reach from the least to the most, or to the edge.</text>\n</svg>\n",
             margin, height - margin + 4, all.runs);
}

} // namespace rdsd::bench
