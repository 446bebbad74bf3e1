#include "base/contains.hpp"
#include "report/confusion.hpp"
#include "report/history.hpp"
#include "report/page.hpp"
#include "report/report.hpp"
#include "run/evaluation_record.hpp"
#include "run/generated_text.hpp"
#include "run/run_files.hpp"
#include "run/summary.hpp"

namespace trainer::report {
namespace {

namespace run_files = run::run_files;

using ClassReports = std::vector<metrics::ClassReport>;

bool is_loss(const std::string& metric) { return metrics::base_name(metric) == "loss"; }

Plot by_step(const std::string& title, Axis::Kind kind, const History& history) {
  Plot plot{title, "step", Axis(Axis::Kind::whole), Axis(kind)};
  for (const int64_t step : {int64_t{0}, history.steps}) plot.x.include(static_cast<double>(step));
  return plot;
}

Html metric_plot(const std::string& metric, History& history) {
  Plot plot = by_step(metric, is_loss(metric) ? Axis::Kind::automatic : Axis::Kind::linear, history);
  size_t colour = 0;
  for (const std::string split : {"train", "val", "test"}) {
    const std::vector<Sample>& samples = history.splits[split][metric];
    const Series::Mark mark = split == "test" ? Series::Mark::dots : Series::Mark::banded_line;
    if (!samples.empty()) plot.series.push_back({split, Curve(samples), mark, colour, split});
    ++colour;
  }
  return draw(std::move(plot));
}

Html metric_plots(History& history, const ClassReports& reports) {
  // The losses come first. The other columns of train's rows are under Updates.
  Strings names{"loss"};
  for (const std::string& name : history.splits["train"].names()) {
    if (is_loss(name) && !contains(names, name)) names.push_back(name);
  }
  for (const char* split : {"val", "test"}) {
    for (const std::string& name : history.splits[split].names()) {
      if (is_worth_showing(name, reports) && !contains(names, name)) names.push_back(name);
    }
  }
  Html plots;
  for (const std::string& name : names) plots += metric_plot(name, history);
  return grid(plots);
}

Html update_plots(History& history) {
  const auto plot_of = [&](const std::string& title, const std::string& column, Axis::Kind kind) {
    Plot plot = by_step(title, kind, history);
    plot.series.push_back({title, Curve(history.splits["train"][column]), Series::Mark::banded_line, 0});
    return plot;
  };
  Plot rates = plot_of("learning rate", "lr", Axis::Kind::linear);
  for (const std::string& group : history.group_lr.names()) {
    rates.series[0].legend = "optimizer.lr";
    rates.series.push_back(
        {group, Curve(history.group_lr[group]), Series::Mark::line, rates.series.size(), group});
  }
  Plot speed = plot_of("samples per second", "samples_per_second", Axis::Kind::linear);
  for (Plot* plot : {&rates, &speed}) plot->y.include(plot->series[0].curve.points().empty() ? NAN : 0);
  Html plots = draw(std::move(rates));
  plots += draw(plot_of("gradient norm", "grad_norm", Axis::Kind::automatic));
  plots += draw(std::move(speed));
  plots += draw(plot_of("loss scale", "loss_scale", Axis::Kind::logarithmic));
  return grid(plots);
}

/// Of a long run it shows some validations, from the last back to the first.
Html generated_text(const Path& directory) {
  constexpr size_t most_steps = 8;
  std::map<int64_t, std::vector<run::GeneratedText>, std::greater<>> by_step;
  for (run::GeneratedText& sample : run::read_generated_text(directory))
    by_step[sample.step].push_back(std::move(sample));
  if (by_step.empty()) return {};
  const size_t shown = std::min(by_step.size(), most_steps);
  std::vector<Strings> rows{{"step", "prompt", "continuation"}};
  for (size_t i = 0; i < shown; ++i) {
    const auto position = static_cast<ptrdiff_t>(i * (by_step.size() - 1) / std::max<size_t>(shown - 1, 1));
    for (const auto& [step, prompt, text] : std::next(by_step.begin(), position)->second)
      rows.push_back({std::to_string(step), prompt, text});
  }
  return table(rows);
}

std::vector<Headline> headlines(const Path& directory, const History& history, const ClassReports& reports) {
  const auto summary = run::parse_summary(read_if_present(directory / run_files::summary));
  std::vector<Headline> facts{{"status", summary ? name_of(summary->status) : "unfinished"},
                              {"steps", std::to_string(history.steps)},
                              {"epochs", std::to_string(history.epochs)}};
  if (!summary) return facts;
  if (const auto& best = summary->best)
    facts.push_back({fmt::format("best {}, at step {}", best->monitor, best->row.step),
                     fmt::format("{:#.4g}", best->value)});
  const state::Row test = summary->test.value_or(state::Row());
  for (const auto& [name, value] : test.metrics) {
    if (metrics::is_worth_showing(name, reports))
      facts.push_back({"test." + name, fmt::format("{:#.4g}", value)});
  }
  if (test.ema || (summary->val && summary->val->ema)) facts.push_back({"weights scored", "EMA"});
  return facts;
}

}  // namespace

Html run_page(const Path& directory, const Examples& examples) {
  History history(directory);
  Html matrices;
  ClassReports reports;
  for (const char* file : {run_files::val, run_files::test}) {
    const auto evaluation = run::parse_evaluation(read_if_present(directory / file));
    if (!evaluation) continue;
    reports = evaluation->class_reports;
    for (const metrics::ClassReport& report : reports) matrices += confusion_matrix(report, evaluation->row);
  }
  Html body = section("Metrics", metric_plots(history, reports));
  body += section("Updates", update_plots(history));
  body += section("Confusion", row_of_cards(matrices));
  body += example_sections(examples);
  body += section("Generated text", generated_text(directory));
  body += section("Config", listing(read_if_present(directory / run_files::config)));
  return page(canonical(directory).filename(), headlines(directory, history, reports), body);
}

}  // namespace trainer::report
