// The real cuDNN plans these convolutions, for the GPUs that are described in devices/.
#include <set>

#include "harness/stand_ins.hpp"

namespace trainer::test {
namespace {

void check_plans(Project& project, const Strings& overrides, const Strings& environment = {},
                 size_t pass_count = 3) {
  for (const std::string gpu : {"h100", "a100"}) {
    for (const std::string precision : {"fp32", "tf32", "bf16", "fp16"}) {
      INFO(join(overrides, " "), " on an ", gpu, " in ", precision);
      const Path log = project.write("plans", "");
      project.environment = environment + Strings{"EMULATED_GPU=" + gpu, "EMULATED_PLAN_LOG=" + log.string()};
      const Result result = project.trainer(
          Strings{"-c", "config.yaml", "--dry-run", "device=cuda", "train.precision=" + precision} +
          overrides);
      REQUIRE_MESSAGE(result.status == 0, result.err);

      // A problem's last plan is the one that was kept.
      std::map<std::string, std::string> engines;
      for (const std::string& line : split(trim(read_file(log)), '\n'))
        engines[split(line, ':').at(0)] = split(line, ':').at(1);
      std::set<std::string> passes;
      for (const auto& entry : engines) {
        INFO(entry.first);
        const Strings words = split(entry.first, ' ');
        passes.insert(words[0]);
        if (precision == "fp32") CHECK(entry.second == "plain");
        if (precision == "bf16" && words[1] == "dense") CHECK(entry.second == "tensor cores");
      }
      CHECK(passes.size() == pass_count);
    }
  }
}

}  // namespace

TEST_CASE("cuDNN plans every shipped config") {
  const std::set<std::string> without_convolutions{"csv_regression", "chat_lora", "gpt_from_scratch",
                                                   "text_classifier"};
  for (const auto& config : std::filesystem::directory_iterator(source_folder() / "configs")) {
    INFO(config.path().string());
    if (without_convolutions.contains(config.path().stem())) continue;
    Project project("extends: " + config.path().string());
    if (config.path().stem() != "finetune_vit") {
      check_plans(project, {}, write_stand_ins(project, config.path()));
      continue;
    }
    // Its only convolution is the same from scratch, which needs no download. Its input has no gradient.
    check_plans(project,
                {"model={type: vit, num_classes: 2, num_hidden_layers: 1}",
                 "data.train={type: synthetic, shape: [3, 224, 224], size: 64, classes: 2}"},
                {}, 2);
  }
}

TEST_CASE("the profile lists engines and only depthwise convolutions get compiled ones") {
  Project project(R"(
device: cuda
model:
  layers:
    - {type: conv2d, out_channels: 32, kernel_size: 1}
    - {type: conv2d, out_channels: 32, kernel_size: 3, groups: 32}
    - {type: flatten}
    - {type: linear, out_features: 3}
data: {train: {type: synthetic, shape: [8, 28, 28], size: 16, classes: 3}}
optimizer: {type: sgd, lr: 0.01}
train: {steps: 1, batch_size: 16, precision: bf16}
)");
  const auto engines = [&](const Strings& overrides) {
    Strings rows = split(project.train(Strings{"--profile"} + overrides).result.err, '\n');
    std::erase_if(rows, [](const std::string& row) { return row.find(" eng") == std::string::npos; });
    REQUIRE(rows.size() == 6);
    check_contains(rows[0], {"operands", "engine"});
    return join(rows, "\n");
  };
  const std::string without_compiler = engines({});
  check_contains(without_compiler, {"conv_input_grad", "conv_filter_grad", "tensor cores"});
  CHECK(count_occurrences(without_compiler, "compiled at run time") == 0);

  project.environment = {"EMULATED_NVRTC=1"};
  const std::string batch = engines({});
  CHECK_MESSAGE(count_occurrences(batch, "compiled at run time") == 3, batch);
  for (const std::string& row : split(engines({"train.batch_size=1"}), '\n')) {
    if (row.starts_with("forward")) CHECK_MESSAGE(count_occurrences(row, "compiled") == 0, row);
  }
}

TEST_CASE(
    "an update of ResNet-50 takes one launch for each convolution's pass and four for each batch norm") {
  Project project(R"(
device: cuda
model: {type: resnet50}
data: {train: {type: synthetic, shape: [3, 16, 16], size: 18, classes: 10}}
optimizer: {type: sgd, lr: 0.001, momentum: 0.9}
train: {batch_size: 9, precision: bf16}
)");
  const auto launches = [&](int steps) {
    const Path log = project.write("launches", "");
    project.environment = {"EMULATED_LAUNCH_LOG=" + log.string()};
    project.train({fmt::format("train.steps={}", steps)});
    return count_occurrences(read_file(log), "launch");
  };
  constexpr int others = 35;
  CHECK(launches(2) - launches(1) <= (3 * 53 - 1) + 4 * 53 + others);
}

TEST_CASE("cuDNN plans every preset") {
  Project project(R"(
model: {type: resnet18}
data: {train: {type: synthetic, shape: [3, 224, 224], size: 128, classes: 10}}
optimizer: {type: sgd, lr: 0.1}
train: {steps: 1, batch_size: 128}
)");
  for (const std::string type : {"resnet18", "resnet34", "resnet50", "resnet101"}) {
    check_plans(project, {"model.type=" + type});
    check_plans(project, {"model.type=" + type, "model.stem=cifar", "data.train.shape=[3,32,32]"});
  }
}

}  // namespace trainer::test
