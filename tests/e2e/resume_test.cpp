#include <fmt/format.h>

#include "harness/project.hpp"

namespace trainer::test {
namespace {

Strings saving_always() {
  return {"optimizer={type: adam, lr: 0.01}", "schedule.type=cosine",
          "checkpoint={every_steps: 1, keep: all}"};
}

}  // namespace

TEST_CASE("a fork from any update ends identically") {
  Project project;
  const Run unbroken = project.train(saving_always());
  for (int step = 1; step <= 6; ++step) {
    CAPTURE(step);
    const Path fork = project / fmt::format("fork{}", step);
    project.resume(unbroken.checkpoint(fmt::format("step-{:08}", step)), {"output_dir=" + fork.string()});
    check_identical({fork}, unbroken);
    CHECK(Run{fork}.summary() == unbroken.summary());
  }
}

TEST_CASE("a run resumes on another number of ranks with its global batch") {
  Project project;
  const Strings settings = saving_always() + Strings{"train.gradient_accumulation=1"};
  const Run unbroken = project.train(settings, 2);
  const Run resumed = project.resume(project.train(settings, 2).checkpoint("step-00000002"), {}, 3);
  check_equal(resumed, unbroken);
  CHECK(exists(resumed.directory / "checkpoints/superseded-1/step-00000006.safetensors"));
}

TEST_CASE("an override on resume is shown unless the state cannot follow it") {
  Project project;
  const Run run = project.train();
  const auto resuming = [&](const std::string& assignment) {
    return project.trainer({"--resume", run.directory, assignment});
  };
  check_bad_input(resuming("optimizer.type=adam"), {"optimizer.type cannot change"});
  check_bad_input(resuming("model.layers.conv.out_channels=5"), {"out_channels cannot change"});
  check_bad_input(resuming("train.epochs=1"), {"the checkpoint is at step 6"});
  check_contains(project.resume(run.directory, {"train.epochs=3", "optimizer.lr=0.01"}).result.err,
                 {"optimizer.lr: 0.05 -> 0.01", "train.epochs: 2 -> 3"});
  CHECK(run.series("lr") == Numbers{0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.01, 0.01, 0.01});
}

TEST_CASE("a damaged checkpoint gives way to the one before") {
  Project project;
  const Run unbroken = project.train();
  const Run run = project.train();
  resize_file(run.checkpoint(), file_size(run.checkpoint()) - 1);
  check_bad_input(project.trainer({"inspect", run.checkpoint()}), {"cut short"});
  check_contains(project.resume(run.directory).result.err, {"warning: ", "cut short", "at step 3"});
  check_identical(run, unbroken);

  for (const std::string& name : run.checkpoint_names()) {
    if (exists(run.checkpoint(name))) resize_file(run.checkpoint(name), 10);
  }
  check_bad_input(project.trainer({"--resume", run.directory}), {"no intact checkpoint"});
}

TEST_CASE("resume auto starts or extends or does nothing") {
  Project project;
  const Strings command{"-c", "config.yaml", "output_dir=auto", "--resume", "auto"};
  const Result first = project.trainer(command);
  const Result second = project.trainer(command, 2);
  CHECK(second.status == 0);
  CHECK(second.out == first.out);
  check_contains(second.err, {"has finished"});
  check_contains(project.trainer(command + Strings{"train.max_time=1h"}).err, {"has finished"});
  check_bad_input(project.trainer(command + Strings{"optimizer.lr=1"}),
                  {"optimizer.lr was 0.05 and is now 1"});
  check_identical({project / "auto", project.trainer(command + Strings{"train.epochs=3"})},
                  project.train({"train.epochs=3"}));
}

TEST_CASE("a launch that only shows leaves the lock to the run") {
  Project project;
  const Strings command{"-c", "config.yaml", "output_dir=auto", "--resume", "auto"};
  REQUIRE(project.trainer(command).status == 0);
  OpenFile lock(project / "auto/.lock");
  REQUIRE(lock.try_lock());
  check_bad_input(project.trainer(command), {"still going"});
  for (const char* flag : {"--dry-run", "--print-config"})
    CHECK(project.trainer(command + Strings{flag}).status == 0);
}

TEST_CASE("resume auto follows a length that returns to the first launch's") {
  Project project;
  const Strings command{"-c", "config.yaml", "output_dir=auto", "--resume", "auto", "checkpoint.keep=all"};
  project.trainer(command + Strings{"train.epochs=3"});
  const Run run = project.resume(Run{project / "auto"}.checkpoint("step-00000003"), {"train.epochs=2"});
  CHECK(run.summary().at("step") == 6);
  project.trainer(command + Strings{"train.epochs=3"});
  CHECK(run.summary().at("step") == 9);
}

TEST_CASE("files that no run wrote are never replaced") {
  Project project;
  const Run run = project.train();
  project.write("checkpoints/copy.safetensors", read_file(run.checkpoint()));
  remove_all(run.directory);
  project.resume("checkpoints/copy.safetensors", {"train.epochs=3"});
  CHECK(run.summary().at("step") == 9);
  check_bad_input(project.trainer({"-c", "config.yaml", "output_dir=.", "--overwrite"}),
                  {"config.yaml was not written by a run"});
  CHECK(read_file(project / "config.yaml") == small_config);

  check_bad_input(project.trainer({"-c", "config.yaml", "output_dir=run0", "--overwrite",
                                   "model.weights=" + run.checkpoint().string()}),
                  {"model.weights", "would replace the checkpoint that it starts from"});
  CHECK(exists(run.checkpoint()));
}

TEST_CASE("a change of splits leaves no misleading figure") {
  Project project;
  const Run run = project.train();
  check_contains(project.trainer({"eval", run.directory, "--split", "test", "data.test.holdout=0.2"}).err,
                 {"warning: data.test", "may have trained on"});
  CHECK(project.resume(run.directory, {"data.val=null", "train.epochs=3"}).summary().at("val").is_null());
}

TEST_CASE("a flipped bit anywhere in a checkpoint is noticed") {
  Project project;
  const Run run = project.train();
  const std::string sound = read_file(run.checkpoint());
  for (size_t at = 0; at < sound.size(); at += sound.size() / 23) {
    CAPTURE(at);
    std::string damaged = sound;
    damaged[at] ^= 4;
    project.write(run.checkpoint(), damaged);
    const Result result = project.trainer({"--resume", run.directory, "--dry-run"});
    CHECK(result.status == 0);
    check_contains(result.err, {"warning: ", "trying the checkpoint before it"});
  }
}

}  // namespace trainer::test
