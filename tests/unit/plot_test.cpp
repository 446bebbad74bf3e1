#include "report/plot.hpp"

#include "support/checks.hpp"

namespace trainer::test {
namespace {

using report::Axis;

Strings labels(Axis::Kind kind, double low, double high) {
  Axis axis(kind);
  for (const double value : {low, high}) axis.include(value);
  Strings found;
  for (const Axis::Tick& tick : axis.ticks()) found.push_back(tick.label);
  return found;
}

}  // namespace

TEST_CASE("axes are labelled with round numbers") {
  CHECK(labels(Axis::Kind::whole, 0, 1e6) == Strings{"0", "200k", "400k", "600k", "800k", "1M"});
  CHECK(labels(Axis::Kind::whole, 0, 2) == Strings{"0", "1", "2"});
  CHECK(labels(Axis::Kind::linear, 0.88, 0.91) ==
        Strings{"0.88", "0.885", "0.89", "0.895", "0.9", "0.905", "0.91"});
  CHECK(labels(Axis::Kind::automatic, 1e-3, 10) == Strings{"0.001", "0.01", "0.1", "1", "10"});
  CHECK(labels(Axis::Kind::automatic, 0, 0).size() > 2);
  CHECK(labels(Axis::Kind::logarithmic, 0.11, 0.19).size() > 2);
}

TEST_CASE("a long curve keeps its one spike, and a gap where nothing is finite") {
  std::vector<report::Sample> samples;
  samples.reserve(100'000);
  for (int step = 0; step < 100'000; ++step)
    samples.push_back({1.0 * step, step == 123 ? 9 : step / 1000 == 50 ? NAN : 1});
  const report::Curve curve(samples);
  CHECK(curve.points().size() == 400);
  CHECK(curve.points()[0].high == 9);
  const std::string svg = report::draw({"loss", "step", Axis(), Axis(), {{"train", curve}}}).source();
  CHECK(count_occurrences(svg, "<polyline") == 2);
  CHECK(count_occurrences(svg, "nan") == 0);
}

TEST_CASE("text cannot become markup") {
  CHECK(report::html("<b title=\"{0}\">{0}{1}</b>", "<i>\"&'", report::html("<br>")).source() ==
        "<b title=\"&#60;i&#62;&#34;&#38;&#39;\">&#60;i&#62;&#34;&#38;&#39;<br></b>");
}

}  // namespace trainer::test
