#include "e2e/project.hpp"

namespace trainer::test {
namespace {

Path shipped(const std::string& name) { return Path(SOURCE_DIR) / "configs" / name; }

}  // namespace

TEST_CASE("the quick start passes 90% test accuracy in its first epoch") {
  Project project("extends: " + shipped("fashion_mnist.yaml").string());
  const Json test = project.train({"train.epochs=1"}, 2).summary().at("test");
  CHECK(test.at("samples") == 10000);
  CHECK(test.at("accuracy") >= 0.9);
}

TEST_CASE("the CIFAR-10 config trains on stand-in files") {
  Project project("extends: " + shipped("cifar10_resnet18.yaml").string());
  std::string records;
  for (int i = 0; i < 4 * 3073; ++i) records += static_cast<char>(i % 3073 == 0 ? i % 10 : i * i % 251);
  for (const char* name :
       {"data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5", "test_batch"}) {
    project.write(std::string("cifar/") + name + ".bin", records);
  }
  const Run run = project.train(
      {"data.train.path=cifar", "data.test.path=cifar", "train.epochs=1", "train.batch_size=4"});
  CHECK(run.series("samples") == Numbers{3});
  CHECK(run.summary().at("step") == 2);
  CHECK(run.series("samples", "test") == Numbers{4});
}

}  // namespace trainer::test
