// These tests pass on any GPU, real or emulated. If there are more ranks than GPUs, ranks share them.
#include "harness/project.hpp"

namespace trainer::test {
namespace {

void check_training_and_resuming(const std::string& precision) {
  Project project;
  const Strings recipe{"train.precision=" + precision, "train.loss_scale=256",     "train.batch_size=2",
                       "schedule.type=cosine",         "checkpoint.every_steps=2", "checkpoint.keep=all"};
  const Run on_cpu = project.train(recipe + Strings{"device=cpu"});
  for (const int ranks : {1, 2, 4}) {
    CAPTURE(ranks);
    project.environment = {};
    const Run plain = project.train(recipe + Strings{"device=cuda"}, ranks);
    check_contains(plain.result.err, {"device: cuda"});
    check_similar(plain, on_cpu, precision);

    project.environment = {"EMULATED_ORDER=reversed"};
    const Run replayed = project.train(recipe + Strings{"device=cuda", "train.cuda_graph=true"}, ranks);
    check_identical(replayed, plain);
    check_identical(project.resume(replayed.checkpoint("step-00000002"), {}, ranks), plain);
    check_identical(project.resume(replayed.checkpoint("step-00000002"), {"train.cuda_graph=false"}, ranks),
                    plain);
  }
}

/// The linear layers are large enough to be cut between ranks.
void check_sharding(const std::string& shard) {
  Project project;
  const std::string block =
      "[{type: flatten}, {type: linear, out_features: 96}, {type: relu}, {type: linear, out_features: 96}]";
  const Strings recipe{"model.layers.2={type: sequential, repeat: 2, layers: " + block + "}",
                       "optimizer={type: adamw, lr: 0.01, eps: 1e-3}",
                       "train.batch_size=2",
                       "train.clip_grad_norm=0.5",
                       "train.ema_decay=0.5",
                       "checkpoint.every_steps=2",
                       "checkpoint.keep=all"};
  const Strings on_gpu = recipe + Strings{"device=cuda", "distributed.shard=" + shard};
  const Run on_cpu = project.train(recipe + Strings{"device=cpu"});
  // With NCCL even one rank shards, which exercises the real library with a single GPU.
  check_similar(project.train(on_gpu + Strings{"distributed.backend=nccl"}), on_cpu, "fp32");
  check_similar(project.train(on_gpu + Strings{"distributed.backend=mpi"}, 2), on_cpu, "fp32");
  const Run reproducible = project.train(recipe + Strings{"device=cuda", "train.reproducible=true"});
  for (const int ranks : {2, 4}) {
    CAPTURE(ranks);
    project.environment = {};
    const Run plain = project.train(on_gpu, ranks);
    check_similar(plain, on_cpu, "fp32");
    project.environment = {"EMULATED_ORDER=reversed"};
    const Strings leaner{"train.cuda_graph=true", "train.gradient_checkpointing=true"};
    check_identical(
        project.resume(project.train(on_gpu + leaner, ranks).checkpoint("step-00000002"), {}, ranks), plain);
    check_identical(project.train(on_gpu + leaner + Strings{"train.reproducible=true"}, ranks), reproducible);
  }
}

}  // namespace

TEST_CASE("training and resuming with a sharded optimizer") { check_sharding("optimizer"); }

TEST_CASE("training and resuming with sharded parameters") { check_sharding("parameters"); }

TEST_CASE("training and resuming in fp32") { check_training_and_resuming("fp32"); }

TEST_CASE("training and resuming in bf16") { check_training_and_resuming("bf16"); }

TEST_CASE("training and resuming in fp16") { check_training_and_resuming("fp16"); }

TEST_CASE("a run saved on one device resumes on the other") {
  Project project;
  const Strings adam{"optimizer={type: adam, lr: 0.01, eps: 1e-3}"};
  const Run unbroken = project.train(adam + Strings{"device=cpu"});
  const Run run = project.train(adam + Strings{"device=cpu", "train.steps=2"});
  check_contains(project.resume(run.directory, {"device=cuda", "train.steps=4"}, 2).result.err,
                 {"device: cuda"});
  project.resume(run.directory, {"device=cpu", "train.steps=6"});
  check_close(run.series("loss"), unbroken.series("loss"), 1e-4);
  for (const auto& entry : unbroken.state()) check_close(run.state().at(entry.first), entry.second, 1e-4);
}

TEST_CASE("sync batch norm gives the CPU's results by either transport") {
  Project project;
  const auto train = [&](const Strings& settings, int ranks) {
    return project.train(settings + Strings{"train.sync_batch_norm=true"}, ranks);
  };
  const Run on_cpu = train({"device=cpu"}, 3);
  for (const char* transport : {"distributed.backend=auto", "distributed.backend=mpi"})
    check_equal(train({"device=cuda", "train.cuda_graph=true", transport}, 3), on_cpu);

  // This is the only way to exercise the real NCCL with a single GPU.
  const Run alone = train({"distributed.backend=nccl", "train.cuda_graph=true"}, 1);
  check_contains(alone.result.err, {"summing by NCCL"});
  check_equal(alone, train({"device=cpu"}, 1));
}

}  // namespace trainer::test
