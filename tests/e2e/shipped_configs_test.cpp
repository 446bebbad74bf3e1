#include "harness/project.hpp"

namespace trainer::test {
namespace {

Path shipped(const std::string& name) { return source_folder() / "configs" / name; }

}  // namespace

TEST_CASE("the quick start passes 90% test accuracy in its first epoch") {
  Project project("extends: " + shipped("fashion_mnist.yaml").string());
  const Json test = project.train({"train.epochs=1"}, 2).summary().at("test");
  CHECK(test.at("samples") == 10000);
  CHECK(test.at("accuracy") >= 0.9);
}

TEST_CASE("the five-convolution config learns within fifty updates") {
  Project project("extends: " + shipped("fashion_mnist_five_convs.yaml").string());
  const Run run = project.train({"train.steps=50", "schedule.warmup_steps=10", "data.test=null"});
  CHECK(run.summary().at("val").at("accuracy") >= 0.7);
}

TEST_CASE("the CIFAR-10 config trains on stand-in files") {
  Project project("extends: " + shipped("cifar10_resnet18.yaml").string());
  project.write_cifar(4);
  const Run run = project.train(
      {"data.train.path=cifar", "data.test.path=cifar", "train.epochs=1", "train.batch_size=4"});
  CHECK(run.series("samples") == Numbers{3});
  CHECK(run.summary().at("step") == 2);
  CHECK(run.series("samples", "test") == Numbers{4});
}

}  // namespace trainer::test
