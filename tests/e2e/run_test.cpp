#include "harness/project.hpp"

namespace trainer::test {

TEST_CASE("a run leaves its files") {
  Project project;
  const Run run =
      project.train({"data.test=${data.val}", "log.every_steps=4", "eval.every_steps=4", "--quiet"});
  CHECK(run.result.err.empty());
  check_contains(read_file(run.directory / "train.log"), {"device: cpu", "step 4/6", "finished at step 6"});
  CHECK(run.series("step") == Numbers{4, 6});
  CHECK(run.series("epoch") == Numbers{2, 2});
  CHECK(run.series("samples_per_second")[0] > 0);
  CHECK(run.series("step", "val") == Numbers{4, 6});
  CHECK(run.series("step", "test") == Numbers{6});

  const Json summary = run.summary();
  CHECK(summary == Json::parse(run.result.out));
  CHECK(summary.at("status") == "finished");
  CHECK(summary.at("val") == run.rows("val").back());
  CHECK(summary.at("test") == run.rows("test").back());
}

TEST_CASE("checkpoints follow every key") {
  Project project;
  const auto steps = [&](const std::string& keys) {
    const Run run = project.train({"data.val=null", "checkpoint=" + keys});
    std::string saved;
    for (const std::string& name : run.checkpoint_names())
      saved += name == "last" ? "" : name.substr(name.size() - 1);
    CHECK(equivalent(run.checkpoint(), run.checkpoint("step-00000006")));
    return saved;
  };
  CHECK(steps("{}") == "36");
  CHECK(steps("{every_epochs: 2}") == "6");
  CHECK(steps("{every_steps: 2, keep: all}") == "2346");
  CHECK(steps("{every_steps: 1, keep: 2}") == "56");
  CHECK(steps("{every_minutes: 1e-12, keep: all}") == "123456");
}

TEST_CASE("best follows the monitor and outlives pruning and a resume") {
  Project project;
  const Run first =
      project.train({"eval.every_steps=1", "checkpoint={keep: 1, monitor: val.loss, mode: max}"});
  const Run run = project.resume(first.directory, {"train.epochs=4"});
  const Numbers losses = run.series("loss", "val");
  const auto highest = std::max_element(losses.begin(), losses.end());
  REQUIRE(highest - losses.begin() < 5);
  CHECK(run.summary().at("best").at("value") == *highest);
  CHECK(run.checkpoint_names() == Strings{"best", "last", "step-00000012"});
  CHECK(Json::parse(project.trainer({"eval", run.checkpoint("best")}).out).at("loss") == *highest);
}

TEST_CASE("eval repeats the run's own figures on any number of ranks") {
  Project project;
  const Run run = project.train();
  for (const int ranks : {1, 3}) {
    const Json scores = Json::parse(project.trainer({"eval", run.directory}, ranks).out);
    check_close({scores.at("loss")}, {run.series("loss", "val").back()}, 1e-6);
    CHECK(scores.at("accuracy") == run.series("accuracy", "val").back());
  }
  CHECK(Json::parse(project.trainer({"eval", run.directory, "--split", "train"}).out).at("samples") == 22);
  CHECK(Json::parse(project.trainer({"eval", run.directory, "data.val.size=5"}).out).at("samples") == 5);
  check_bad_input(project.trainer({"eval", run.directory, "--split", "test"}), {"no data.test"});
}

TEST_CASE("inspect lists progress and tensors and config") {
  Project project;
  check_contains(project.trainer({"inspect", project.train().directory}).out,
                 {"(verified)", "2 epochs", "model.conv.weight", "4x2x3x3",
                  "optimizer.head.bias.momentum_buffer", "lr: 0.05"});
}

TEST_CASE("a directory that holds a run is replaced only on request") {
  Project project;
  const Run run = project.train();
  const State before = run.state();
  const Strings again{"-c", "config.yaml", "output_dir=" + run.directory.string(), "train.steps=1"};
  check_bad_input(project.trainer(again), {"already holds a run", "--resume", "--overwrite"});
  check_bad_input(project.trainer(again + Strings{"--overwrite", "model.layers.head.out_features=2"}),
                  {"label"});
  CHECK(run.state() == before);

  project.write(run.directory / "notes.txt", "mine");
  CHECK(project.trainer(again + Strings{"--overwrite"}).status == 0);
  CHECK(run.checkpoint_names() == Strings{"best", "last", "step-00000001"});
  CHECK(run.series("step") == Numbers{1});
  CHECK(read_file(run.directory / "notes.txt") == "mine");
}

TEST_CASE("a live run's directory is refused until its process dies") {
  const Project project;
  const Strings command{"-c", "config.yaml", "output_dir=live", "--overwrite"};
  {
    const Process live(Strings{trainer_binary()} + command + Strings{"train.epochs=1e6", "threads=1"},
                       project.path());
    REQUIRE(
        project.execute({"timeout", "60", "sh", "-c", "until [ -s live/metrics.jsonl ]; do sleep 0.05; done"})
            .status == 0);
    check_bad_input(project.trainer(command), {"still going"});
  }
  CHECK(project.trainer(command).status == 0);
}

TEST_CASE("weights come from a checkpoint or any safetensors file") {
  Project project;
  const Run source = project.train();
  const std::string file = source.checkpoint().string();
  const State loaded = project.train({"optimizer.lr=0", "seed=5", "model.weights=" + file}, 2).state();
  CHECK(loaded.at("model.head.weight") == source.state().at("model.head.weight"));

  const Strings wider{"optimizer.lr=0", "model.layers.head.out_features=5"};
  project.check_refused(wider + Strings{"model.weights=" + file}, {"head.weight is 3x64", "5x64", "skip"});
  const Run skipped = project.train(wider + Strings{"model.weights={path: " + file + ", skip: ['head.*']}"});
  CHECK(skipped.state().at("model.conv.weight") == source.state().at("model.conv.weight"));

  project.check_refused({"model.layers.conv.weights=" + file}, {"lacks weight", "try prefix: conv."});
  const Run part =
      project.train({"optimizer.lr=0", "model.layers.conv.weights={path: " + file + ", prefix: conv}"});
  CHECK(part.state().at("model.conv.weight") == source.state().at("model.conv.weight"));
  check_contains(
      project.train({"model.layers.norm=null", "model.layers.head.bias=false", "model.weights=" + file})
          .result.err,
      {"unused in", "head.bias, norm.bias"});
}

TEST_CASE("output_dir may start at home and is checked by a dry run") {
  Project project;
  project.execute(
      {"HOME=" + (project / "home").string(), trainer_binary(), "-c", "config.yaml", "output_dir=~/run"});
  CHECK(exists(project / "home/run/summary.json"));
  project.check_refused({"--dry-run", "output_dir=config.yaml/run"}, {"config.yaml is a file"});
}

TEST_CASE("the CPU says when it only imitates a precision") {
  Project project;
  const Run run = project.train({"train.precision=tf32"});
  check_contains(run.result.err, {"only imitates the rounding of tf32", "not be faster"});
  CHECK(run.series("loss") != project.train().series("loss"));
}

TEST_CASE("doctor shows the libraries and every rank") {
  const Result result = Project().trainer({"doctor"}, 2);
  CHECK(result.status == 0);
  check_contains(result.out, {"Open MPI", "oneDNN", "CUDA", "\n0  ", "\n1  ", "auto chooses cpu"});
}

}  // namespace trainer::test
