// What happens on machines that only the emulation can stage.
#include "harness/project.hpp"

namespace trainer::test {

TEST_CASE("auto takes the GPUs if every rank has one") {
  Project project;

  check_contains(project.train({}, 2).result.err, {"device: cuda (emulated h100", "summing by NCCL"});
  check_contains(project.train({"device=cpu"}).result.err, {"device: cpu"});
  check_contains(project.trainer({"doctor"}, 2).out,
                 {"cuDNN", "GPU 3", "sm_90", "usable", "auto chooses cuda"});

  const Strings command{project.binary, "-c", "config.yaml"};
  const Result mixed = project.execute(
      mpirun(1) + command + Strings{":", "-np", "1", "--oversubscribe", "env", "EMULATED_GPUS=0"} + command);
  CHECK(mixed.status == 0);
  check_contains(mixed.err,
                 {"warning: running on the CPU, because rank 1", "shows no device", "device: cpu"});
}

TEST_CASE("device cuda says what is missing") {
  Project project;
  project.environment = {"EMULATED_GPUS=0"};
  project.check_refused({"device=cuda"}, {"device", "the driver shows no device"}, 2);
  project.check_refused({"device=cpu", "distributed.backend=nccl"}, {"nccl needs GPUs"});

  project.binary = project / "trainer";
  std::filesystem::copy(trainer_binary(), project.binary);
  project.check_refused({"device=cuda"}, {"libtrainer_cuda.so, is missing"});
  std::filesystem::copy(EMULATION_DIR "/emulated/libtrainer_cuda.so", project.path());
  project.write("libcudnn.so.9", "");
  project.environment = {"LD_LIBRARY_PATH=" + project.path().string()};
  project.check_refused({"device=cuda"}, {"a library is missing", "libcudnn.so.9"});
}

TEST_CASE("ranks that share a GPU sum through the host") {
  Project project;
  const Run apart = project.train({"device=cuda"}, 2);
  for (const char* order : {"EMULATED_ORDER=forward", "EMULATED_ORDER=reversed"}) {
    project.environment = {"EMULATED_GPUS=1", order};
    const Run shared = project.train({"device=cuda"}, 2);
    check_contains(shared.result.err, {"2 ranks share 1 GPU", "MPI through the host"});
    check_identical(shared, apart);
  }
  project.check_refused({"distributed.backend=nccl"}, {"needs a GPU for each rank"}, 2);
}

TEST_CASE("an error or a stall in NCCL ends the job") {
  Project project;
  project.environment = {"EMULATED_NCCL_FAULT=error"};
  check_contains(project.train({"device=cuda"}, 2, 1).result.err, {"rank 1: NCCL failed: a network error"});
  project.environment = {"EMULATED_NCCL_FAULT=stall"};
  check_contains(project.train({"device=cuda", "distributed.timeout=10s"}, 2, 1).result.err,
                 {"GPUs did not answer within distributed.timeout"});
}

TEST_CASE("out of GPU memory names the largest batch size that fits") {
  Project project(R"(
device: cuda
model: {type: resnet18}
data: {train: {type: synthetic, shape: [3, 224, 224], size: 1024, classes: 10}}
optimizer: {type: sgd, lr: 0.1}
train: {steps: 1, batch_size: 512, global_batch_size: 512}
)");
  project.environment = {"EMULATED_MEMORY=4000"};
  const auto plan_with = [&](int64_t batch_size) {
    return project.trainer(
        {"-c", "config.yaml", "--dry-run", fmt::format("train.batch_size={}", batch_size)});
  };
  const Result refused = plan_with(512);
  check_bad_input(refused, {"does not fit in GPU memory: it needs", "activations", "GiB is free"});
  const int64_t advice = std::stol(split(refused.err, '=').at(1));
  check_contains(refused.err, {fmt::format("train.batch_size={} would fit", advice)});
  CHECK(plan_with(advice).status == 0);
  CHECK(plan_with(2 * advice).status == 2);
}

}  // namespace trainer::test
