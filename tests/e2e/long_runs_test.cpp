#include "harness/project.hpp"

namespace trainer::test {

TEST_CASE("a reproducible run has the same bits on any number of ranks") {
  Project project;
  const Strings common{"train.reproducible=true", "threads=1", "train.batch_size=2",
                       "train.global_batch_size=10", "train.ema_decay=0.5"};
  const Strings regression{"loss.type=mse", "data.train.target_shape=[3]", "data.val.target_shape=[3]"};
  for (const Strings& task :
       {Strings{"loss.class_weights=[0.1,0.7,1.3]", "train.precision=fp16"}, regression}) {
    const Run alone = project.train(common + task);
    for (const int ranks : {2, 3, 4}) {
      CAPTURE(ranks);
      const Run run = project.train(common + task, ranks);
      CHECK(run.state() == alone.state());
      CHECK(run.summary() == alone.summary());
      CHECK(run.rows("val") == alone.rows("val"));
    }
  }
  project.check_refused(common + Strings{"train.sync_batch_norm=true"},
                        {"train.reproducible", "sync_batch_norm"});
}

TEST_CASE("stopping after every update ends identically") {
  Project project;
  const Strings settings{"optimizer={type: adam, lr: 0.01}", "train.ema_decay=0.5",
                         "schedule={type: plateau, monitor: train.loss, patience: 0, threshold: 0.9}",
                         "train.epochs=3"};
  const Run run = project.train(settings + Strings{"train.max_time=1e-6"}, 2, 75);
  for (int step = 1; step < 9; ++step) {
    CHECK(run.summary().at("status") == "stopped");
    CHECK(run.summary().at("step") == step);
    CHECK(project.trainer({"--resume", run.directory}, 2).status == 75);
  }
  check_identical(project.resume(run.directory, {}, 2), project.train(settings, 2));
}

TEST_CASE("a stop does not wait for validation and the next launch does that once") {
  Project project;
  const Strings settings{"eval.every_steps=1", "checkpoint.keep=all"};
  const Run run = project.train(settings + Strings{"train.max_time=1e-6"}, 1, 75);
  CHECK(run.rows("val").empty());
  CHECK(project.trainer({"--resume", run.directory}).status == 75);
  CHECK(run.series("step", "val") == Numbers{1});
  check_identical(project.resume(run.checkpoint("step-00000001"), {"train.max_time=null"}),
                  project.train(settings));
}

TEST_CASE("the moving average follows weights and statistics and is what gets scored") {
  Project project;
  const Run run = project.train({"train.ema_decay=0.75", "checkpoint={every_steps: 1, keep: all}"}, 2);
  const State before = run.state("step-00000005");
  const State after = run.state();
  for (const std::string name : {"conv.weight", "norm.running_var"}) {
    Numbers expected = before.at("ema." + name);
    for (size_t i = 0; i < expected.size(); ++i)
      expected[i] = 0.75 * expected[i] + 0.25 * after.at("model." + name)[i];
    check_close(after.at("ema." + name), expected, 1e-6);
  }
  CHECK(after.at("ema.norm.num_batches_tracked") == after.at("model.norm.num_batches_tracked"));

  const auto score = [&](const Strings& flags) -> double {
    return Json::parse(project.trainer(Strings{"eval", run.directory} + flags).out).at("loss");
  };
  const Run plain = project.train({}, 2);
  check_close({score({}), score({"--no-ema"})},
              {run.series("loss", "val").back(), plain.series("loss", "val").back()}, 1e-5);
  CHECK(score({}) != score({"--no-ema"}));

  const State added = project.resume(plain.directory, {"train.ema_decay=0.5"}).state();
  CHECK(added.at("ema.conv.weight") == added.at("model.conv.weight"));
}

TEST_CASE("patience carries on through a resume") {
  Project project;
  // The loss falls, so an early score stays the highest.
  const Strings settings{"train.epochs=20", "train.early_stopping.patience=3",
                         "checkpoint={monitor: train.loss, mode: max, keep: 1}"};
  const Run unbroken = project.train(settings);
  CHECK(unbroken.summary().at("status") == "finished");
  CHECK(unbroken.summary().at("best").at("step") == 6);
  CHECK(unbroken.summary().at("step") == 15);
  check_contains(unbroken.result.err, {"stopping early: train.loss has not improved in 3 scores"});

  const Run run = project.train(settings + Strings{"train.epochs=3"});
  CHECK(project.resume(run.directory, {"train.epochs=20"}).summary() == unbroken.summary());
  CHECK(run.checkpoint_names() == Strings{"best", "last", "step-00000015"});
  project.check_refused({"train.early_stopping.patience=3", "data.val=null"}, {"early_stopping", "data.val"});
}

}  // namespace trainer::test
