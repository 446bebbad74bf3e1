#include <cmath>

#include "formats/safetensors.hpp"
#include "harness/project.hpp"

namespace trainer::test {
namespace {

/// One `layer`, on x.npy and y.npy in file order.
std::string one_layer(const std::string& layer) {
  return "model: " + layer + R"(
data: {train: {type: npy, inputs: x.npy, targets: y.npy}, shuffle: false}
optimizer: {type: sgd, lr: 1}
train: {steps: 1, batch_size: 1, global_batch_size: 2}
log: {every_steps: 1}
)";
}

Numbers waves(size_t count) {
  Numbers values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<double>(i * i));
  return values;
}

/// Two 8x8 masks with this many valid pixels.
void write_masks(const Project& project, int first, int second) {
  Numbers masks(128, -100);
  for (int i = 0; i < first; ++i) masks[i] = i % 3;
  for (int i = 0; i < second; ++i) masks[64 + i] = i % 2;
  project.write("x.npy", npy({2, 2, 8, 8}, waves(256)));
  project.write("y.npy", npy({2, 8, 8}, masks, "<i8"));
}

const char* const pixel_classifier = "{type: conv2d, out_channels: 3, kernel_size: 1}";

}  // namespace

TEST_CASE("the number of ranks changes nothing with dropout and augmentation and batch norm") {
  Project project;
  const Run alone = project.train();
  CHECK(alone.series("samples") == Numbers{8, 8, 6, 8, 8, 6});
  for (const int ranks : {2, 3}) check_equal(project.train({}, ranks), alone);
  check_identical(project.train(), alone);
  CHECK(project.train({"seed=1"}).series("loss") != alone.series("loss"));
}

TEST_CASE("a loss is the mean over all valid pixels of the update") {
  Project project(one_layer(pixel_classifier));
  write_masks(project, 1, 63);
  const Run together = project.train({"train.batch_size=2"});
  check_equal(project.train(), together);
  check_equal(project.train({}, 2), together);
}

TEST_CASE("class weights divide by the weight of the whole update") {
  Project project(one_layer("{type: linear, out_features: 2}"));
  project.write("x.npy", npy({4, 3}, waves(12)));
  project.write("y.npy", npy({4}, {0, 0, 0, 1}));
  const Strings weighted{"train.global_batch_size=4", "loss.class_weights=[1,9]"};
  const Run accumulated = project.train(weighted);
  check_equal(accumulated, project.train(weighted + Strings{"train.batch_size=4"}));
  CHECK(std::abs(accumulated.series("loss")[0] - project.train({weighted[0]}).series("loss")[0]) > 1e-3);
}

TEST_CASE("a short last update is a mean like the others") {
  Project project(one_layer("{type: linear, out_features: 2}"));
  project.write("x.npy", npy({10, 3}, Numbers(30, 0.5)));
  project.write("y.npy", npy({10}, Numbers(10, 1)));
  const Strings settings{"train.epochs=1", "train.batch_size=2", "train.gradient_accumulation=2",
                         "optimizer.lr=0"};
  const Run run = project.train(settings);
  CHECK(run.series("samples") == Numbers{4, 4, 2});
  for (const char* key : {"loss", "grad_norm"})
    check_close(run.series(key), Numbers(3, run.series(key)[0]), 1e-6);
  CHECK(project.train(settings + Strings{"data.drop_last=true"}).series("samples") == Numbers{4, 4});
}

TEST_CASE("clipping by norm sees the mean gradient once") {
  Project project(one_layer("{type: linear, out_features: 1, bias: false, weights: zeros.safetensors}"));
  formats::write_safetensors(project / "zeros.safetensors", {{"weight", float_tensor({1, 2}, {0, 0})}}, {});
  // With zero weights and targets of -1, a sample's gradient is twice its input: (6, 0) and (0, 8).
  project.write("x.npy", npy({2, 2}, {3, 0, 0, 4}));
  project.write("y.npy", npy({2}, {-1, -1}));
  for (const Strings& scaling : {Strings{}, Strings{"train.precision=fp16", "train.loss_scale=1024"}}) {
    for (const int ranks : {1, 2}) {
      const Run run = project.train(scaling + Strings{"loss.type=mse", "train.clip_grad_norm=1"}, ranks);
      check_close(run.series("grad_norm"), {5}, 1e-6);
      check_close(run.state().at("model.weight"), {-0.6, -0.8}, 1e-6);
    }
  }
}

TEST_CASE("groups keep their ratio under a schedule with a floor and after a resume") {
  Project project;
  const Run first = project.train({"optimizer.param_groups=[{name: slow, match: 'conv.*', lr_mult: 0.1}]",
                                   "schedule={type: cosine, min_factor: 0.3}", "checkpoint.every_steps=2"});
  const Run run = project.resume(first.checkpoint("step-00000003"));
  REQUIRE(run.rows().size() == 6);
  for (const Json& row : run.rows()) {
    check_close({row.at("group_lr").at("slow")}, {0.1 * row.at("lr").get<double>()}, 1e-12);
  }
  check_close({run.series("lr")[3]}, {0.05 * 0.65}, 1e-12);
}

TEST_CASE("a rank with nothing to do at the end of an epoch does not hang") {
  Project project;
  const Run run = project.train({"data.train.size=9"}, 2);
  CHECK(run.series("samples") == Numbers{8, 1, 8, 1});
  check_equal(run, project.train({"data.train.size=9"}));
}

TEST_CASE("a lone last sample that batch norm cannot normalise is left out") {
  Project project;
  const Strings dense{"model.layers.conv.kernel_size=6", "data.train.size=13"};
  const Run run = project.train(dense, 2);
  CHECK(run.series("samples") == Numbers{8, 4, 8, 4});
  check_contains(run.result.err, {"last sample is left out"});
  project.check_refused(dense + Strings{"train.batch_size=1"}, {"batch_size of 2"});
}

TEST_CASE("validation counts every sample once on any number of ranks") {
  Project project;
  const Run alone = project.train({"eval.batch_size=2"});
  for (const int ranks : {2, 3}) {
    const Run run = project.train({"eval.batch_size=2"}, ranks);
    CHECK(run.series("samples", "val") == Numbers{7, 7});
    CHECK(run.series("accuracy", "val") == alone.series("accuracy", "val"));
    check_equal(run, alone);
  }
  const Run single = project.train({"data.val.size=1"}, 2);
  CHECK(single.series("samples", "val") == Numbers{1, 1});
  check_equal(single, project.train({"data.val.size=1"}));
}

TEST_CASE("dead and frozen tensors stay as they are and get no optimizer state") {
  Project project;
  const Strings settings{
      "model.layers=[{type: conv2d, name: conv, out_channels: 4, kernel_size: 3}, {type: batch_norm, name: "
      "norm},"
      " {type: conv2d, name: dead, out_channels: 2, kernel_size: 1}, {type: flatten, inputs: norm},"
      " {type: linear, name: head, out_features: 3}]",
      "optimizer.weight_decay=0.1", "optimizer.param_groups=[{match: 'norm.*', frozen: true}]"};
  const Run run = project.train(settings, 2);
  check_equal(run, project.train(settings));
  CHECK(count_occurrences(run.result.err, "warning: no loss depends on these parameters") == 1);

  const State start = project.train(settings + Strings{"optimizer.lr=0"}).state();
  const State end = run.state();
  for (const std::string name : {"dead.weight", "dead.bias", "norm.weight", "norm.bias"}) {
    CHECK(end.at("model." + name) == start.at("model." + name));
    CHECK_FALSE(end.contains("optimizer." + name + ".momentum_buffer"));
  }
  CHECK(end.at("model.norm.running_mean") == Numbers(4, 0));
  CHECK(end.at("model.norm.running_var") == Numbers(4, 1));
  CHECK(end.at("model.conv.weight") != start.at("model.conv.weight"));
}

TEST_CASE("frozen_epochs thaws a group whose optimizer state then starts fresh") {
  Project project;
  const Strings settings{"optimizer={type: adam}",
                         "optimizer.param_groups=[{match: ['conv.*', 'norm.*'], frozen_epochs: 1}]"};
  const Run run = project.train(settings, 2);
  CHECK(run.state("step-00000003").at("model.norm.num_batches_tracked") == Numbers{0});
  CHECK(run.state().at("model.norm.num_batches_tracked") == Numbers{6});
  CHECK(run.state().at("optimizer.conv.weight.step") == Numbers{3});
  CHECK(run.state().at("optimizer.head.weight.step") == Numbers{6});
  check_equal(run, project.train(settings));
}

TEST_CASE("sync batch norm over 3+1 and 4+0 samples equals one batch of 4") {
  Project project;
  const Run whole = project.train({"data.train.size=4"});
  const Strings synced{"data.train.size=4", "train.sync_batch_norm=true"};
  check_equal(project.train(synced + Strings{"train.batch_size=3", "train.global_batch_size=6"}, 2), whole);
  check_equal(project.train(synced, 2), whole);
  check_equal(project.train({"train.sync_batch_norm=true", "train.batch_size=2"}, 2), project.train());
}

TEST_CASE("in half precision a rank with no samples starts its sums in the order of the others") {
  Project project;
  const Strings settings{"data.train.size=4", "train.sync_batch_norm=true", "train.precision=bf16",
                         "model.layers=[{type: conv2d, out_channels: 4, kernel_size: 3}, {type: batch_norm}, "
                         "{type: flatten}, {type: linear, out_features: 3, bias: false}]"};
  check_similar(project.train(settings, 2), project.train(settings), "bf16");
}

TEST_CASE("a micro-batch without valid targets adds nothing") {
  Project project(one_layer(pixel_classifier));
  write_masks(project, 9, 0);
  const Run without = project.train({"data.train.range=[0,1]"});
  for (const int ranks : {1, 2}) {
    const Run run = project.train({}, ranks);
    check_close(run.series("loss"), without.series("loss"), 1e-6);
    check_close(run.state().at("model.weight"), without.state().at("model.weight"), 1e-6);
  }
}

TEST_CASE("an update without valid targets is skipped") {
  Project project(one_layer(std::string("{layers: [{type: batch_norm}, ") + pixel_classifier + "]}"));
  write_masks(project, 9, 0);
  const Run run = project.train({"train={steps: 2, global_batch_size: 1}", "checkpoint.every_steps=1",
                                 "optimizer={momentum: 0.9, weight_decay: 0.1}"},
                                2);
  CHECK_FALSE(run.rows().at(0).contains("skipped"));
  CHECK(run.rows().at(1).at("skipped") == true);
  CHECK(run.series("loss")[1] == 0);
  CHECK(run.state("step-00000002") == run.state("step-00000001"));
}

TEST_CASE("divergence exits 3 and keeps the last good checkpoint") {
  Project project(one_layer("{type: linear, out_features: 1}"));
  project.write("x.npy", npy({2, 2}, {30, 0, 0, 40}));
  project.write("y.npy", npy({2}, {1, 2}));
  for (const int ranks : {1, 2}) {
    const Run run = project.train({"loss.type=mse", "train.steps=1000"}, ranks, 3);
    CHECK(run.summary().at("status") == "diverged");
    CHECK(run.summary().at("step") < 20);
    CHECK(run.rows().back().at("grad_norm").is_null());
    CHECK(count_occurrences(run.result.err, "error: diverged") == 1);
    CHECK(std::isfinite(run.state().at("model.weight")[0]));
    CHECK(project.trainer({"inspect", run.directory}).status == 0);
  }
}

TEST_CASE("plateau lowers the lr between epochs") {
  Project project;
  const Run run = project.train({"train.epochs=3", "schedule={type: plateau, patience: 0, threshold: 0.99}"});
  check_close(run.series("lr"), {0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.005, 0.005, 0.005}, 1e-12);
}

}  // namespace trainer::test
