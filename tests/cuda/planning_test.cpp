// The real cuDNN plans these convolutions, for devices that it is told about.
#include <set>

#include "harness/stand_ins.hpp"

namespace trainer::test {
namespace {

void check_plans(Project& project, const Strings& overrides, const Strings& environment = {}) {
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
      CHECK(passes.size() == 3);
    }
  }
}

}  // namespace

TEST_CASE("cuDNN plans every shipped config") {
  for (const auto& config : std::filesystem::directory_iterator(source_folder() / "configs")) {
    INFO(config.path().string());
    Project project("extends: " + config.path().string());
    const bool has_convolutions = config.path().stem() != "csv_regression";
    if (has_convolutions) check_plans(project, {}, write_stand_ins(project, config.path()));
  }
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
