#include "formats/csv.hpp"
#include "harness/project.hpp"

namespace trainer::test {
namespace {

const Strings sweep{"sweep", "--config", "config.yaml"};
const char* const folder = "runs/config-sweep";

struct Sweep : Project {
  explicit Sweep(const std::string& block = "") : Project(small_config + block) {}

  Result run(const Strings& arguments = {}, int status = 0) const {
    Result result = trainer(sweep + arguments);
    REQUIRE_MESSAGE(result.status == status, result.err);
    return result;
  }

  Strings column(const std::string& name) const {
    formats::CsvReader table(path() / folder / "results.csv", {{name}});
    Strings cells;
    while (table.next()) cells.emplace_back(table.cells()[table.column(name)]);
    return cells;
  }

  Run trial(const std::string& name) const { return {path() / folder / "trials" / name}; }

  void check_refused(const Strings& arguments, const Strings& parts) const {
    check_bad_input(trainer(sweep + arguments), parts);
    CHECK_FALSE(exists(path() / "runs"));
  }
};

}  // namespace

TEST_CASE("a grid sweep ranks its trials, and best.yaml repeats the best") {
  const Sweep project("sweep: {metric: val.loss}");
  const Result result = project.run(
      {"--grid", "optimizer.lr=0.001,1e30,0.05", "--grid", "optimizer.momentum=0,0.9", "--jobs", "2"});
  CHECK(split(read_file(project / folder / "results.csv"), '\n')[0] ==
        "trial,status,optimizer.lr,optimizer.momentum,val.loss");
  CHECK(project.column("status") ==
        Strings{"finished", "finished", "finished", "finished", "diverged", "diverged"});
  check_contains(result.err, {"warning: trial 002 diverged"});
  CHECK(count_occurrences(result.out, "\n") == 7);

  Numbers scores;
  for (size_t place = 0; place < 4; ++place) {
    const Numbers losses = project.trial(project.column("trial")[place]).series("loss", "val");
    scores.push_back(std::stod(project.column("val.loss")[place]));
    CHECK(scores.back() == *std::min_element(losses.begin(), losses.end()));
  }
  CHECK(std::is_sorted(scores.begin(), scores.end()));

  const Run again{project / folder / "best",
                  project.trainer({"--config", folder + std::string("/best.yaml")})};
  check_identical(again, project.trial(project.column("trial")[0]));
  CHECK(again.summary().at("best").at("value") == scores[0]);
}

TEST_CASE("pruning starts after the warm-up, and leaves the survivors' runs as they would have been") {
  Sweep project(R"(schedule: {type: cosine, warmup_steps: 4}
sweep: {metric: train.loss, parameters: {optimizer.lr: [1e-5, 1e-4, 1e-3, 0.01]}, pruner: {reduction_factor: 2}})");
  project.run({"train.epochs=8", "--ranks", "2"});
  CHECK(project.column("trial")[0] == "003");
  CHECK(project.column("status")[0] == "finished");
  CHECK(project.column("status")[3] == "pruned");
  CHECK(project.trial("000").summary().at("step") == 9);
  const Run unbroken = project.train({"--config", folder + std::string("/best.yaml")}, 2);
  CHECK(unbroken.summary().at("step") == 24);
  check_identical(unbroken, project.trial("003"));
}

TEST_CASE("a pause that has been reached is not passed by repeating the command") {
  Project project;
  const Strings command{"--config", "config.yaml", "train.epochs=9", "eval.every_epochs=2",
                        "--resume", "auto",        "--pause-after",  "3"};
  for (int launch = 0; launch < 2; ++launch) {
    const Result result = project.trainer(command);
    CHECK(result.status == 75);
    CHECK(Json::parse(result.out).at("step") == 12);
    CHECK(Json::parse(result.out).at("paused") == true);
  }
}

TEST_CASE("a sweep scores by what its runs would watch") {
  Sweep project;
  project.write("x.npy", npy({4, 1, 2, 2}, Numbers(16, 1)));
  project.write("y.npy", npy({4, 2, 2}, Numbers(16, 1)));
  const Strings plan{"--grid", "seed=1,2", "--dry-run"};
  const Strings per_pixel{"model.layers=[{type: conv2d, out_channels: 2, kernel_size: 1}]",
                          "data={train: {type: npy, inputs: x.npy, targets: y.npy}, val: {holdout: 0.5}}"};
  check_contains(project.run(plan).err, {"the highest val.accuracy"});
  check_contains(project.run(plan + per_pixel).err, {"the highest val.miou"});
  check_contains(project.run(plan + Strings{"checkpoint.monitor=val.loss"}).err, {"the lowest val.loss"});
  check_contains(project.run(plan + Strings{"data.val=null"}).err, {"the lowest train.loss"});
  project.check_refused({"--grid", "model.layers.conv.kernel_size=9,3"}, {"config.yaml:3", "kernel_size=9"});
}

TEST_CASE("every trial is checked before the first starts") {
  const Sweep project;
  project.check_refused({"--grid", "optimizer.lr=0.1,-1"},
                        {"optimizer.lr: must be at least 0", "with optimizer.lr=-1"});
  project.check_refused({"--grid", "optimizer.lrr=0.1"}, {"did you mean lr?"});
  project.check_refused({"--grid", "model.layers.conv.kernel_size=3,9"}, {"config.yaml:3", "kernel_size=9"});
  project.check_refused({"--grid", "seed=1,2", "sweep.metric=val.acuracy"},
                        {"sweep.metric", "did you mean val.accuracy?"});
  project.check_refused({"--grid", "seed=1,2", "sweep.metrc=val.loss"}, {"did you mean metric?"});
  project.check_refused({"--grid", "seed=1,2", "--grid", "seed=3"}, {"given twice"});
  project.check_refused({"--grid", "optimizer.lr=0,1,0,01"}, {"0 is listed twice"});
  project.check_refused({"--grid", "seed=1", "--resume", "runs"}, {"with --resume auto"});
  project.check_refused({"--grid", "seed=1,2", "seed=3"}, {"seed is swept"});
  project.check_refused({"--grid", "seed=1,2", "sweep.pruner={}", "eval.every_epochs=0"},
                        {"needs validation"});
  project.check_refused(
      {"sweep={method: tpe, trials: 9, parameters: {model.layers.4.p: {uniform: [0, 1.01]}}}"},
      {"but is 1.01"});
  CHECK(project.trainer(sweep + Strings{"--grid", "seed=1"}, 2).status == 2);
  CHECK(project.run({"--grid", "optimizer={type: adam},{type: sgd, lr: 1}", "--dry-run"}).out ==
        "000  optimizer={type: adam}\n001  optimizer={type: sgd, lr: 1}\n");
  CHECK_FALSE(exists(project / "runs"));
}

TEST_CASE("a sweep's directory is kept unless it is resumed or overwritten") {
  const Sweep project(
      "sweep: {method: random, trials: 2, parameters: {optimizer.lr: {log_uniform: [1e-3, 0.1]}}}");
  const std::string table = project.run().out;
  check_contains(project.run({"--dry-run"}).err, {"warning: ", "already holds a sweep"});
  project.run({"--dry-run", "output_dir=config.yaml"}, 2);
  const auto written = last_write_time(project.trial("001").checkpoint());
  check_bad_input(project.trainer(sweep), {"already holds a sweep"});
  check_bad_input(project.trainer(sweep + Strings{"--resume", "auto", "optimizer.momentum=0"}),
                  {"optimizer.momentum was 0.9 and is now 0"});
  CHECK(project.run({"--resume", "auto"}).out == table);
  project.run({"--resume", "auto", "sweep.trials=3"});
  CHECK(project.column("trial").size() == 3);
  CHECK(last_write_time(project.trial("001").checkpoint()) == written);
  CHECK(project.run({"--overwrite"}).out == table);
  CHECK_FALSE(exists(project.trial("002").directory));

  project.write("mine/results.csv", "precious");
  check_bad_input(project.trainer(sweep + Strings{"output_dir=mine", "--overwrite"}),
                  {"was not written by a sweep"});
}

TEST_CASE("a sweep neither loses its own files to a run, nor replaces its inputs") {
  const Sweep project(
      "sweep: {method: random, trials: 9, parameters: {optimizer.lr: [0.01, 0.1], seed: [1, 2]}}");
  const Strings fewer{"sweep.parameters.seed=null", "threads=1"};
  project.run(fewer);
  CHECK(project.column("trial").size() == 2);
  check_bad_input(project.trainer({"--config", "config.yaml", std::string("output_dir=") + folder}),
                  {"holds a sweep"});
  check_bad_input(project.trainer({"eval", folder}), {"holds a sweep"});
  const Path weights = project.trial("000").checkpoint();
  check_bad_input(project.trainer(sweep + Strings{"--overwrite", "model.weights=" + weights.string()}),
                  {"would be replaced"});
  CHECK(exists(weights));
  project.run(fewer + Strings{"--resume", "auto", "threads=2"});
  check_contains(read_file(project / folder / "best.yaml"), {"threads: 1"});
}

TEST_CASE("jobs that are short of time still get somewhere") {
  const Sweep project("sweep: {parameters: {optimizer.lr: [0.01, 0.1], optimizer.momentum: [0]}}");
  project.run({"train.max_time=0.001", "--jobs", "2", "sweep.parameters.optimizer.momentum=null"}, 75);
  CHECK(project.trial("000").summary().at("step") == 1);
  CHECK(count_occurrences(read_file(project / folder / "results.csv"), "momentum") == 0);
}

TEST_CASE("a stopped trial is recorded as unfinished, with its epochs") {
  const Sweep project("sweep: {parameters: {seed: [0, 1]}}");
  project.run({"train.max_time=0.001", "train.global_batch_size=24"}, 75);
  const Json trial = Json::parse(read_file(project / folder / "sweep.json")).at("trials").at(0);
  CHECK(trial.at("status") == "unfinished");
  CHECK(trial.at("epochs") == 1);
}

TEST_CASE("a failed trial is recorded, and a resume tries it again") {
  const Sweep project("sweep: {parameters: {seed: [0, 1]}}");
  project.run({"train.max_time=0.001"}, 75);
  const Path obstacle = project.write(folder + std::string("/trials/001/checkpoints"), "");
  check_contains(project.run({"--resume", "auto"}).err, {"warning: trial 001 failed: "});
  CHECK(project.column("status") == Strings{"finished", "failed"});
  remove(obstacle);
  project.run({"--resume", "auto"});
  CHECK(project.column("status") == Strings{"finished", "finished"});
}

TEST_CASE("a launch that keeps failing is tried three times, and reported with mpirun's own cause") {
  Sweep project;
  project.environment = {"OMPI_MCA_ess=missing", "PRTE_MCA_ess=missing"};
  const std::string log = project.run({"--grid", "seed=1", "--ranks", "2"}, 1).err;
  CHECK(count_occurrences(log, "trial 000 did not start, and is tried again") == 2);
  check_contains(log, {"trial 000 failed: A requested component was not found"});
  CHECK(project.column("status") == Strings{"failed"});
}

TEST_CASE("a sweep in which every trial diverges says so") {
  const Sweep project;
  check_contains(project.run({"--grid", "optimizer.lr=1e30,1e31"}, 3).err, {"error: no trial finished"});
  CHECK_FALSE(exists(project / folder / "best.yaml"));
}

TEST_CASE("names and values stay text in a sweep's trials, table and reports") {
  const Sweep project(
      R"yaml(sweep: {parameters: {optimizer.param_groups.0.name: ['<script>', '=1+1', '$(touch x); y', '$${HOME}']}})yaml");
  const std::string place = "-$(touch x); <script>";
  const Strings arguments{"optimizer.param_groups=[{name: a, kind: bias, lr_mult: 2}]",
                          "output_dir='" + place + "'", "--ranks", "2", "train.steps=1"};
  const std::string table = project.run(arguments).out;
  CHECK(project.run(arguments + Strings{"--resume", "auto"}).out == table);
  check_contains(read_file(project / place / "results.csv"),
                 {",<script>,", ",'=1+1,", ",\"$(touch x); y\",", ",${HOME},"});
  CHECK(Run{project / place / "trials/002"}.rows()[0].at("group_lr").contains("$(touch x); y"));
  CHECK(Run{project / place / "trials/003"}.rows()[0].at("group_lr").contains("${HOME}"));
  for (const Path& directory : {project / place, project / place / "trials/000"}) {
    CHECK(project.trainer({"report", directory}).status == 0);
    const std::string page = read_file(directory / "report.html");
    check_contains(page, {"&#60;script&#62;"});
    CHECK(count_occurrences(page, "<script") == 0);
  }
  CHECK_FALSE(exists(project / "x"));
}

TEST_CASE("the example loop tries each rate, and goes on past one that diverges") {
  const Project project;
  const Result result =
      project.execute({"TRAINER=" + trainer_binary(), source_folder() / "scripts/sweep-loop.sh",
                       "config.yaml", "0.01", "1e30", "0.1"});
  CHECK_MESSAGE(result.status == 0, result.err);
  const Strings lines = split(result.out, '\n');
  REQUIRE(lines.size() == 4);
  CHECK(lines[1] == "1e30 diverged");
  CHECK(std::stod(split(lines[2], ' ')[1]) == Run{project / "runs/lr-0.1"}.summary().at("best").at("value"));
}

}  // namespace trainer::test
