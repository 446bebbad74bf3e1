#include <set>

#include "base/contains.hpp"
#include "config/difference.hpp"
#include "config/yaml.hpp"
#include "report/history.hpp"
#include "report/page.hpp"
#include "report/report.hpp"
#include "run/evaluation_record.hpp"
#include "run/run_files.hpp"
#include "run/summary.hpp"

namespace trainer::report {
namespace {

struct ComparedRun {
  std::string name;
  History history;
  config::Node config;
  std::optional<run::Summary> summary;
  std::vector<metrics::ClassReport> class_reports;

  ComparedRun(std::string shown, const Path& directory)
      : name(std::move(shown)),
        history(directory),
        config(config::parse_yaml(read_file(directory / run::run_files::config),
                                  {(directory / run::run_files::config).string()})),
        summary(run::parse_summary(read_if_present(directory / run::run_files::summary))),
        class_reports(run::parse_evaluation(read_if_present(directory / run::run_files::val))
                          .value_or(run::EvaluationRecord())
                          .class_reports) {}
};

using ComparedRuns = std::vector<ComparedRun>;

/// The last part of each path, unless two have the same.
Strings short_names(const std::vector<Path>& directories) {
  Strings names;
  for (const Path& directory : directories) names.push_back(canonical(directory).filename());
  return std::set(names.begin(), names.end()).size() == names.size()
             ? names
             : Strings(directories.begin(), directories.end());
}

/// Such as val.accuracy, in the order in which the runs first have them.
Strings metrics_of(ComparedRuns& runs, const char* split) {
  Strings names;
  for (ComparedRun& one : runs) {
    for (const std::string& metric : one.history.splits[split].names()) {
      if (is_worth_showing(metric, one.class_reports) && !contains(names, dotted(split, metric)))
        names.push_back(dotted(split, metric));
    }
  }
  return names;
}

/// The x axis counts epochs if every run is past its first, since runs can differ in batch size.
Html overlaid(ComparedRuns& runs, const Strings& metrics) {
  const bool by_epoch =
      std::ranges::all_of(runs, [](const ComparedRun& one) { return one.history.epochs > 1; });
  Html plots;
  for (const std::string& metric : metrics) {
    const bool spans_decades = metric.ends_with("loss") || metric.ends_with("grad_norm");
    Plot plot{metric, by_epoch ? "epoch" : "step", Axis(Axis::Kind::whole),
              Axis(spans_decades ? Axis::Kind::automatic : Axis::Kind::linear)};
    plot.x.include(0);
    for (size_t i = 0; i < runs.size(); ++i) {
      std::vector<Sample> samples = runs[i].history.samples_of(metric);
      for (Sample& sample : samples) sample.x /= by_epoch ? runs[i].history.steps_per_epoch : 1;
      if (!samples.empty())
        plot.series.push_back({runs[i].name, Curve(samples, 150), Series::Mark::line, i, runs[i].name});
    }
    plots += draw(std::move(plot));
  }
  return grid(plots);
}

/// A row that starts with `heading`, and has a cell for each run.
Strings across(std::string heading, ComparedRuns& runs,
               const std::function<std::string(ComparedRun&)>& cell) {
  Strings row{std::move(heading)};
  for (ComparedRun& one : runs) row.push_back(cell(one));
  return row;
}

Html results_table(ComparedRuns& runs) {
  std::vector<Strings> rows{
      across("", runs, &ComparedRun::name),
      across(
          "status", runs,
          [](const ComparedRun& one) { return one.summary ? name_of(one.summary->status) : "unfinished"; }),
      across("steps", runs, [](const ComparedRun& one) { return std::to_string(one.history.steps); }),
      across("best", runs, [](const ComparedRun& one) {
        const auto best = one.summary ? one.summary->best : std::nullopt;
        return best ? fmt::format("{} {:#.4g} at step {}", best->monitor, best->value, best->row.step) : "";
      })};
  for (const char* split : {"val", "test"}) {
    for (const std::string& metric : metrics_of(runs, split)) {
      rows.push_back(across("last " + metric, runs, [&](ComparedRun& one) {
        const std::vector<Sample>& samples = one.history.samples_of(metric);
        return samples.empty() ? "" : fmt::format("{:#.4g}", samples.back().y);
      }));
    }
  }
  return table(rows);
}

Html differences_table(ComparedRuns& runs) {
  std::set<std::string> paths;
  for (const ComparedRun& one : runs) {
    for (const config::Difference& difference : differences(runs[0].config, one.config))
      paths.insert(difference.path);
  }
  paths.erase("output_dir");
  if (paths.empty()) return paragraph("The configs are the same.");
  std::vector<Strings> rows{across("key", runs, &ComparedRun::name)};
  for (const std::string& path : paths) {
    rows.push_back(across(path, runs, [&](const ComparedRun& one) {
      const config::Node* value = one.config.find_path(path);
      return value != nullptr ? to_one_line(*value) : "(not set)";
    }));
  }
  return table(rows);
}

}  // namespace

Html comparison_page(const std::vector<Path>& runs) {
  const Strings names = short_names(runs);
  ComparedRuns all;
  for (size_t i = 0; i < runs.size(); ++i) all.emplace_back(names[i], runs[i]);
  Strings scores = metrics_of(all, "val");
  scores.insert(scores.begin(), "train.loss");
  Html body = section("Keys that differ", differences_table(all));
  body += section("Results", results_table(all));
  body += section("Metrics", overlaid(all, scores));
  body += section("Updates", overlaid(all, {"train.lr", "train.grad_norm", "train.samples_per_second"}));
  return page(join_some(names), {}, body);
}

}  // namespace trainer::report
