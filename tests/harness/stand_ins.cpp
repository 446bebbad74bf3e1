#include "harness/stand_ins.hpp"

#include <fmt/format.h>

#include "support/images.hpp"

namespace trainer::test {
namespace {

void write_weights(const Path& file, const std::string& type) {
  Project maker("model: {type: " + type + R"(}
data: {train: {type: synthetic, shape: [3, 33, 33], size: 2, classes: 2}}
optimizer: {type: sgd, lr: 1e-6}
train: {steps: 1, batch_size: 2})");
  const Run run = maker.train({"device=cpu"});
  REQUIRE(maker.trainer({"export", run.directory.string(), "--output", file.string()}).status == 0);
}

}  // namespace

void write_image_folder(const Folder& folder, const Path& root, const Strings& classes, int count) {
  for (size_t label = 0; label < classes.size(); ++label) {
    for (int i = 0; i < count; ++i) {
      folder.write(root / classes[label] / fmt::format("{:02}.jpg", i),
                   jpeg(picture(20 + i % 3, 24 + i % 5, 3, static_cast<int>(30 * label) + i % 4)));
    }
  }
}

Strings write_masked_images(const Folder& folder, const Path& images, const Path& masks, int count) {
  Strings stems;
  for (int i = 0; i < count; ++i) {
    formats::Pixels image = picture(16 + i / 2 % 3 * 2, 20 + i / 2 % 5 * 3);
    formats::Pixels mask(image.height, image.width, 1);
    std::fill_n(mask.at(0), mask.width, 255);
    for (int y = 2 + i % 5; y < 10 + i % 5; ++y) {
      std::fill_n(image.at(y, i % 7), 3 * 11, 255);
      std::fill_n(mask.at(y, i % 7), 11, 1);
    }
    const std::string& stem = stems.emplace_back(fmt::format("{:02}", i));
    folder.write(images / (stem + ".jpg"), jpeg(image));
    folder.write(masks / (stem + ".png"), png(mask, picture(1, 256).values));
  }
  return stems;
}

Strings write_stand_ins(Project& project, const Path& config) {
  const std::string text = read_file(config);
  Strings environment;
  const auto wants = [&](const std::string& variable, const Path& place) {
    environment.push_back(fmt::format("{}={}", variable, (project / place).string()));
    return text.find("${" + variable) != std::string::npos;
  };
  if (wants("CIFAR10", "cifar")) project.write_cifar(100);
  if (wants("IMAGES", "images")) write_image_folder(project, "images", {"cat", "dog"}, 20);
  if (wants("IMAGENET", "imagenet")) {
    for (const char* split : {"imagenet/train", "imagenet/val"})
      write_image_folder(project, split, {"n01", "n02"}, 16);
  }
  if (wants("VOC", "voc")) {
    const Strings stems = write_masked_images(project, "voc/JPEGImages", "voc/SegmentationClass", 67);
    project.write("voc/ImageSets/Segmentation/train.txt", join({stems.begin() + 3, stems.end()}, "\n"));
    project.write("voc/ImageSets/Segmentation/val.txt", join({stems.begin(), stems.begin() + 3}, "\n"));
  }
  if (wants("TABLE", "table.csv")) {
    std::string table = "area,age,target\n";
    for (int i = 0; i < 200; ++i)
      table += fmt::format("{},{},{}\n", 1000 + 7 * i, i * i % 31, 0.02 * i - 0.1 * (i * i % 31));
    project.write("table.csv", table);
  }
  if (wants("RESNET18", "resnet18.safetensors")) write_weights(project / "resnet18.safetensors", "resnet18");
  if (wants("RESNET50", "resnet50.safetensors")) write_weights(project / "resnet50.safetensors", "resnet50");
  return environment;
}

}  // namespace trainer::test
