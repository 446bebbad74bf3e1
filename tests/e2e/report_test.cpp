#include "harness/project.hpp"

namespace trainer::test {
namespace {

std::string report_of(const Project& project, const Path& directory) {
  const Result result = project.trainer({"report", directory});
  REQUIRE_MESSAGE(result.status == 0, result.err);
  CHECK(result.out == (directory / "report.html").string() + "\n");
  std::string page = read_file(directory / "report.html");
  for (const std::string unwanted : {"nan", "inf,", "://", "src="})
    CHECK_MESSAGE(count_occurrences(page, unwanted) == 0, unwanted);
  return page;
}

}  // namespace

TEST_CASE("a run's report has its curves, each group's rate, the confusion matrix and the config") {
  Project project;
  const Run run = project.train({"optimizer.param_groups=[{name: biases, kind: bias, lr_mult: 2}]"}, 2);
  check_contains(report_of(project, run.directory),
                 {"<b>loss</b>", "<b>accuracy</b>", "● biases", "<b>gradient norm</b>",
                  "<b>samples per second</b>", "On val at step 6", "momentum: 0.9"});
  CHECK(read_file(run.directory / "val.json") == project.trainer({"eval", run.directory}).out);

  project.trainer({"--resume", run.checkpoint("step-00000003"), "train.max_time=0.001"});
  CHECK_FALSE(exists(run.directory / "val.json"));
}

TEST_CASE("a report takes a run that diverged, or was killed in mid-line or before its first update") {
  Project project;
  const Run run = project.train({"optimizer.lr=1e30"}, 1, 3);
  check_contains(report_of(project, run.directory), {"diverged", "<circle"});
  remove(run.directory / "summary.json");
  for (const char* rows : {"{\"split\":\"train\",\"st", ""}) {
    project.write(run.directory / "metrics.jsonl", rows);
    check_contains(report_of(project, run.directory), {"unfinished"});
  }
  check_bad_input(project.trainer({"report", "."}), {"not the directory of a run or a sweep"});
}

TEST_CASE("class names stay text in a report") {
  Project project(R"(model: {layers: [{type: linear, out_features: 2}]}
data: {train: {type: csv, path: table.csv, target: kind}, val: {holdout: 0.5}}
optimizer: {type: sgd}
train: {steps: 1, batch_size: 2})");
  project.write("table.csv", "x,kind\n1,<script>\n2,<script>\n3,\"\"\"><b>\"\n4,\"\"\"><b>\"\n");
  const std::string page = report_of(project, project.train().directory);
  check_contains(page, {"title=\"&#60;script&#62;\"", "title=\"&#34;&#62;&#60;b&#62;\""});
  CHECK(count_occurrences(page, "<script") == 0);
}

}  // namespace trainer::test
