// The memory plan, and what it decides. scripts/benchmark_memory.py compares it with measured peaks.

#include "harness/project.hpp"

namespace trainer::test {
namespace {

/// Its activations outweigh all else.
const char* const wide_config = R"(model:
  layers:
    - name: blocks
      repeat: 8
      layers: [{type: conv2d, out_channels: 16, kernel_size: 1}, {type: gelu}, {type: conv2d, out_channels: 16, kernel_size: 1}, {type: gelu}]
    - {type: global_avg_pool}
    - {type: flatten}
    - {type: linear, out_features: 3}
data: {train: {type: synthetic, shape: [1, 64, 64], size: 48, classes: 3}}
optimizer: {type: sgd, lr: 0.01}
train: {steps: 2, batch_size: 24, global_batch_size: 24}
checkpoint: {every_steps: 1, keep: all}
log: {every_steps: 1}
threads: 1
)";

/// 16.8 million parameters, which are 64 MiB, and hardly any activations.
const char* const heavy_config = R"(model:
  layers: [{repeat: 16, layers: [{type: linear, out_features: 1024, bias: false}]}]
data: {train: {type: synthetic, shape: [1024], size: 8, classes: 1024}}
optimizer: {type: adamw}
train: {steps: 1, batch_size: 1, global_batch_size: 4}
threads: 1
)";

Result plan(const Project& project, const Strings& arguments) {
  return project.trainer(Strings{"-c", "config.yaml", "--dry-run"} + arguments);
}

std::string stored_batch_size(const Run& run) {
  const std::string config = read_file(run.directory / "config.yaml");
  return split(config.substr(config.find("  batch_size: ")), '\n')[0].substr(14);
}

}  // namespace

TEST_CASE("batch_size auto takes the largest divisor that fits and keeps all ranks busy") {
  Project project(wide_config);
  const auto chosen = [&](const Strings& settings, int ranks) {
    return stored_batch_size(project.train(settings + Strings{"train.batch_size=auto"}, ranks));
  };
  CHECK(chosen({}, 1) == "24");
  CHECK(chosen({}, 2) == "12");
  CHECK(chosen({"train.global_batch_size=10"}, 3) == "2");
  check_contains(plan(project, {"train.batch_size=auto", "train.global_batch_size=256", "--ranks", "3"}).out,
                 {"32 samples x 8 micro-batches"});
  const std::string limit = "train.max_memory=120MiB";
  CHECK(chosen({limit}, 1) == "8");
  CHECK(plan(project, {limit, "train.batch_size=12"}).status == 2);
  CHECK(chosen({limit, "train.gradient_checkpointing=true"}, 1) == "24");
  project.check_refused({"train.batch_size=auto", "train.global_batch_size=null"},
                        {"auto needs train.global_batch_size"});
}

TEST_CASE("auto and the advice leave batch norm two samples") {
  const Project project(heavy_config);
  const Strings normed{
      "model.layers.0={repeat: 16, layers: [{type: linear, out_features: 1024}, {type: batch_norm}]}"};
  check_contains(plan(project, normed + Strings{"train.batch_size=auto", "--ranks", "3"}).out,
                 {"2 samples x 2 micro-batches"});
  const Result refused = plan(project, normed + Strings{"train.batch_size=4", "train.max_memory=140MiB"});
  check_contains(refused.err, {"ranks with this much memory"});
  CHECK(refused.err.find("train.batch_size=1") == std::string::npos);
  project.check_refused({"train.batch_size=auto", "train.gradient_reduction=sum"}, {"depend on the memory"});
}

TEST_CASE("a limit that was meant for a shard does not stop eval") {
  Project project(heavy_config);
  const Run run = project.train(
      {"optimizer={type: sgd, lr: 0.1}", "train.max_memory=100MiB", "distributed.shard=parameters"}, 4);
  const Result scored = project.trainer({"eval", run.directory, "--split", "train"});
  CHECK_MESSAGE(scored.status == 0, scored.err);
}

TEST_CASE("a resumed run keeps the batch size that auto chose unless it is told to choose again") {
  Project project(wide_config);
  const auto launch = [&](const Strings& more) {
    const Result result = project.trainer(
        Strings{"-c", "config.yaml", "output_dir=run", "train.batch_size=auto", "--resume", "auto"} + more);
    CHECK_MESSAGE(result.status == 0, result.err);
    return stored_batch_size({project / "run"});
  };
  CHECK(launch({"train.max_memory=120MiB"}) == "8");
  CHECK(launch({"train.steps=3"}) == "8");
  CHECK(stored_batch_size(project.resume(project / "run", {"train.steps=4", "train.batch_size=auto"})) ==
        "24");
  std::filesystem::remove_all(project / "run/checkpoints");
  CHECK(launch({"train.max_memory=120MiB"}) == "8");
}

TEST_CASE("a run that cannot fit is refused with settings that do") {
  const Project wide(wide_config);
  const std::string limit = "train.max_memory=160MiB";
  wide.check_refused({limit}, {"train.max_memory is 160.0 MiB", "train.batch_size=12 would fit",
                               "train.gradient_checkpointing=true would fit too"});
  for (const char* advice : {"train.batch_size=12", "train.gradient_checkpointing=true"})
    CHECK(plan(wide, {limit, advice}).status == 0);

  const Project heavy(heavy_config);
  heavy.check_refused({"train.max_memory=260MiB"}, {"; distributed.shard=optimizer would fit"}, 2);
  heavy.check_refused({"train.max_memory=200MiB"}, {"; distributed.shard=parameters would fit"}, 2);
  heavy.check_refused({"train.max_memory=140MiB"},
                      {"on 4 ranks with this much memory each, given distributed.shard=parameters, and "
                       "train.global_batch_size=4"});
  CHECK(plan(heavy, {"train.max_memory=140MiB", "--ranks", "4", "distributed.shard=parameters"}).status == 0);
  heavy.check_refused({"train.max_memory=8"}, {"a size with its unit"});
}

TEST_CASE("a checkpoint is streamed where its copy does not fit and is the same file") {
  Project project(heavy_config);
  const Run copied = project.train();
  const Run streamed = project.train({"train.max_memory=350MiB"});
  check_contains(copied.result.err, {"checkpoint copy 192.0 MiB"});
  CHECK(streamed.result.err.find("checkpoint copy") == std::string::npos);
  check_identical(streamed, copied);
}

TEST_CASE("a dry run gives each rank's share and the bytes that it sends") {
  const Project project(heavy_config);
  const auto on_four = [&](const std::string& shard) {
    return plan(project, {"--ranks", "4", "distributed.shard=" + shard}).out;
  };
  // A ring sends three quarters of a tensor to gather or scatter it.
  check_contains(on_four("none"),
                 {"weights 64.0 MiB", "optimizer state 128.0 MiB", "each rank sends 96.0 MiB per update"});
  check_contains(on_four("optimizer"),
                 {"weights 64.0 MiB", "gradients 16.0 MiB", "optimizer state 32.0 MiB", "sends 96.0 MiB"});
  // The backward pass does not read the first layer's weights, and finds the last ones still there.
  check_contains(on_four("parameters"), {"weights 16.0 MiB", "optimizer state 32.0 MiB", "sends 135.0 MiB"});
}

TEST_CASE("a dry run plans a model that this host could never hold") {
  const Project project(heavy_config);
  const Strings huge{
      "model.layers.0={repeat: 256, layers: [{type: linear, out_features: 16384, bias: false}]}", "--ranks",
      "512", "distributed.shard=parameters"};
  const Result planned = plan(project, huge + Strings{"train.max_memory=80GiB"});
  CHECK_MESSAGE(planned.status == 0, planned.err);
  check_contains(planned.out, {"weights 510.1 MiB"});
  const Result unsharded =
      plan(project,
           {"model.layers.0={repeat: 2, layers: [{type: linear, out_features: 500000}]}", "--ranks", "2"});
  check_contains(unsharded.err, {"warning: on this host the run does not fit"});
}

}  // namespace trainer::test
