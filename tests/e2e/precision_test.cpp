#include <algorithm>
#include <cmath>

#include "formats/safetensors.hpp"
#include "harness/project.hpp"

namespace trainer::test {
namespace {

/// A batch norm and a linear layer under MSE in fp16, on two micro-batches of two samples.
class Regression : public Project {
 public:
  explicit Regression(const Numbers& targets)
      : Project(R"(
model: {layers: [{type: batch_norm, name: norm}, {type: linear, name: head, out_features: 1}]}
data: {train: {type: npy, inputs: x.npy, targets: y.npy}, shuffle: false}
loss: {type: mse}
optimizer: {type: adam, lr: 0.01}
train: {steps: 12, batch_size: 2, global_batch_size: 4, precision: fp16}
checkpoint: {every_steps: 1, keep: all}
log: {every_steps: 1}
)") {
    write("x.npy", npy({4, 2}, {1, 2, 3, 5, 8, 1, 2, 4}));
    write("y.npy", npy({4}, targets));
  }
};

int64_t count_skipped(const Run& run) {
  const std::vector<Json> rows = run.rows();
  return std::count_if(rows.begin(), rows.end(), [](const Json& row) { return row.contains("skipped"); });
}

}  // namespace

TEST_CASE("a lower precision rounds but keeps fp32 weights") {
  Project project;
  const Run exact = project.train();
  for (const std::string precision : {"tf32", "bf16", "fp16"}) {
    CAPTURE(precision);
    const Run run = project.train({"train.precision=" + precision, "train.loss_scale=256"});
    check_similar(run, exact, precision);
    // A GPU may answer tf32 with plain fp32 on shapes this small.
    if (precision != "tf32") CHECK(run.series("loss") != exact.series("loss"));
    const formats::SafetensorsFile checkpoint(run.checkpoint());
    CHECK(checkpoint.entries().at("model.conv.weight").dtype == "F32");
  }
}

TEST_CASE("a layer's precision holds within it and wherever it is shared") {
  Project project(R"(
model:
  layers:
    - {name: block, precision: bf16, layers: [{type: scale, factor: 1}]}
    - {type: scale, factor: 1, precision: fp32}
    - {type: linear, name: head, out_features: 1, bias: false, weights: one.safetensors}
    - {shares: block}
data: {train: {type: npy, inputs: x.npy, targets: y.npy}}
loss: {type: l1}
optimizer: {type: sgd, lr: 0}
train: {steps: 1, batch_size: 1}
)");
  formats::write_safetensors(project / "one.safetensors", {{"weight", float_tensor({1, 1}, {1 + 0x1p-12})}},
                             {});
  project.write("x.npy", npy({1, 1}, {1 + 0x1p-7 + 0x1p-10}));
  project.write("y.npy", npy({1}, {1}));
  CHECK(project.train().series("loss") == Numbers{0x1p-7});
  const Run run = project.train({"model.layers.3.precision=fp32"});
  CHECK(run.series("loss") == Numbers{(1 + 0x1p-7) * (1 + 0x1p-12) - 1});
  CHECK(project.resume(run.directory, {"model.layers.block.precision=fp16", "train.steps=2"})
            .rows()
            .back()
            .contains("loss_scale"));
}

TEST_CASE("layers of mixed precision give the same gradients on two ranks as on one") {
  Project project(R"(
model:
  layers:
    - {type: conv2d, name: stem, out_channels: 8, kernel_size: 3, padding: 1}
    - name: half
      precision: bf16
      layers:
        - {type: conv2d, out_channels: 8, kernel_size: 3, padding: 1, bias: false}
        - {type: batch_norm}
        - {type: relu}
    - {type: conv2d, name: other, out_channels: 8, kernel_size: 1, precision: fp16}
    - {type: add, name: sum, inputs: [stem, half, other]}
    - {type: concat, inputs: [sum, half]}
    - {type: flatten}
    - {type: linear, out_features: 3}
data:
  train: {type: synthetic, shape: [2, 5, 5], size: 16, classes: 3}
optimizer: {type: sgd, lr: 0.1, momentum: 0.9}
train: {steps: 3, batch_size: 4, global_batch_size: 8, loss_scale: 128}
threads: 1
log: {every_steps: 1}
)");
  // A sum of two is the same in either order.
  check_identical(project.train({}, 2), project.train());
}

TEST_CASE("an overflow on one rank makes all skip and rescale") {
  // Only the second micro-batch's gradient overflows: about 700 / 2 times a scale above 128.
  Regression project({0, 0, 700, 0});
  const Run run = project.train({}, 2);
  CHECK(run.series("loss_scale") ==
        Numbers{65536, 32768, 16384, 8192, 4096, 2048, 1024, 512, 256, 128, 128, 128});
  CHECK(count_skipped(run) == 9);
  const State untouched = run.state("step-00000009");
  CHECK(untouched == run.state("step-00000001"));
  CHECK(untouched.at("model.norm.running_mean") == Numbers{0, 0});
  CHECK(untouched.at("model.norm.num_batches_tracked") == Numbers{0});
  CHECK(run.state().at("optimizer.head.weight.step") == Numbers{3});
  CHECK(project.train().state() == run.state());
  // Clipping must not hide it.
  CHECK(count_skipped(project.train({"train.clip_local_grad_value=1", "train.clip_grad_value=1"}, 2)) == 9);
}

TEST_CASE("the loss scale and its growth are kept in checkpoints") {
  Regression project({0, 0, 700, 0});
  const Run unbroken = project.train(
      {"train.steps=2011", "optimizer.lr=0", "checkpoint={every_steps: 1000, every_epochs: 0}"});
  const Numbers scales = unbroken.series("loss_scale");
  CHECK(Numbers(scales.end() - 3, scales.end()) == Numbers{128, 256, 128});
  project.resume(unbroken.checkpoint("step-00002000"), {"output_dir=fork"});
  CHECK(Run{project / "fork"}.series("loss_scale") == scales);
}

TEST_CASE("skipping has a bound") {
  Regression project({0, 0, 700, 0});
  const Run too_large = project.train({"train.loss_scale=1e6", "train.steps=100"}, 1, 3);
  CHECK(too_large.summary().at("step") == 50);

  // The first update takes the weights beyond fp16, after which every loss is NaN.
  const Run run = project.train({"train.loss_scale=1", "optimizer.lr=1e6", "checkpoint.keep=1"}, 2, 3);
  CHECK(run.summary().at("status") == "diverged");
  CHECK(run.summary().at("step") == 6);
  CHECK(run.checkpoint_names() == Strings{"last", "step-00000001"});
}

TEST_CASE("a batch that overflows the loss puts a checkpoint off and loses no best") {
  Regression project({0, 0, 0, 0});
  project.write("x.npy", npy({4, 2}, {1, 2, 3, 5, 8, 1, 1e6, 4}));
  project.write("fine.npy", npy({4, 2}, {1, 2, 3, 5, 8, 1, 2, 4}));
  const Run run = project.train(
      {"model.precision=fp16", "train={steps: 5, global_batch_size: 2, loss_scale: 1}",
       "checkpoint.every_steps=0", "data.val={type: npy, inputs: fine.npy, targets: y.npy}",
       "eval.every_steps=2", "optimizer.lr=0", "checkpoint.mode=max", "checkpoint.monitor=val.loss"});
  CHECK(count_skipped(run) == 2);
  const Json best = run.summary().at("best");
  CHECK(run.checkpoint_names() == Strings{"best", "last", "step-00000003", "step-00000005"});
  CHECK(run.state("best").at("model.norm.num_batches_tracked") ==
        Numbers{std::ceil(best.at("step").get<double>() / 2)});
}

TEST_CASE("a bad precision or loss scale is refused") {
  const Project project;
  project.check_refused({"train.precision=fp8"}, {"train.precision", "fp16"});
  project.check_refused({"train.loss_scale=0"}, {"train.loss_scale"});
  project.check_refused({"train.loss_scale=auto"}, {"train.loss_scale", "dynamic"});
}

}  // namespace trainer::test
