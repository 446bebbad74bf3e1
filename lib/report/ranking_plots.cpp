#include <algorithm>

#include "report/examples.hpp"
#include "report/plot.hpp"

namespace trainer::report {
namespace {

struct RankingCurves {
  std::string name;
  std::vector<Sample> roc{{0, 0}};
  std::vector<Sample> precision_recall;
  double auc = 0;
  double average_precision = 0;
};

/// Lowers the threshold from one score to the next. Nothing without both positives and negatives.
std::optional<RankingCurves> trace_curves(Examples::Ranking ranking) {
  auto& scores = ranking.scores;
  std::erase_if(scores, [](const auto& score) { return std::isnan(score.first); });
  const auto positives =
      static_cast<double>(std::ranges::count(scores, true, &std::pair<float, bool>::second));
  const double negatives = static_cast<double>(scores.size()) - positives;
  if (positives == 0 || negatives == 0) return std::nullopt;
  std::ranges::sort(scores, std::greater());
  RankingCurves curves{ranking.name};
  double found = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    found += scores[i].second ? 1 : 0;
    if (i + 1 < scores.size() && scores[i + 1].first == scores[i].first) continue;
    const auto flagged = static_cast<double>(i + 1);
    const Sample before = curves.roc.back();
    const Sample now = curves.roc.emplace_back(Sample{(flagged - found) / negatives, found / positives});
    curves.auc += (now.x - before.x) * (now.y + before.y) / 2;
    if (now.y == before.y) continue;
    curves.average_precision += (now.y - before.y) * found / flagged;
    for (const double recall : {before.y, now.y})
      curves.precision_recall.push_back({recall, found / flagged});
  }
  return curves;
}

/// Keeps the points that are visibly apart, since averaging them would cut the corners.
Curve thinned(const std::vector<Sample>& points) {
  constexpr double visible = 0.003;
  std::vector<Sample> kept;
  for (const Sample& point : points) {
    if (kept.empty() || &point == &points.back() ||
        std::hypot(point.x - kept.back().x, point.y - kept.back().y) > visible)
      kept.push_back(point);
  }
  return Curve(kept, kept.size());
}

}  // namespace

Html ranking_plots(const Examples::Head& head) {
  constexpr size_t most_curves = 6;
  std::vector<RankingCurves> all;
  for (const Examples::Ranking& ranking : head.classes) {
    if (auto curves = trace_curves(ranking)) all.push_back(std::move(*curves));
  }
  std::string of = head.name.empty() ? "" : " of " + head.name;
  if (all.size() > most_curves) {
    std::ranges::stable_sort(all, {}, &RankingCurves::auc);
    of += fmt::format(", the {} worst of {} classes", most_curves, all.size());
    all.resize(most_curves);
  }
  Plot roc{"ROC" + of, "false positive rate", Axis(), Axis()};
  Plot precision{"precision" + of, "recall", Axis(), Axis()};
  for (const RankingCurves& curves : all) {
    const size_t colour = roc.series.size();
    roc.series.push_back({curves.name, thinned(curves.roc), Series::Mark::line, colour,
                          fmt::format("{}: AUC {:.3f}", curves.name, curves.auc)});
    precision.series.push_back({curves.name, thinned(curves.precision_recall), Series::Mark::line, colour,
                                fmt::format("{}: AP {:.3f}", curves.name, curves.average_precision)});
  }
  if (all.empty()) return {};
  roc.series.push_back({"chance", Curve({{0, 0}, {1, 1}}), Series::Mark::line});
  for (const double end : {0, 1}) precision.y.include(end);
  return draw(std::move(roc)) += draw(std::move(precision));
}

}  // namespace trainer::report
