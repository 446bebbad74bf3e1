// Any bytes, as a table with a column y, are either refused or give finite samples.
#include <cmath>

#include "base/log.hpp"
#include "config/yaml.hpp"
#include "data/splits.hpp"
#include "input_file.hpp"

using namespace trainer;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  log::show_from(log::Level::error);
  const Path path = as_file(data, size);
  static const data::Splits splits = [&] {
    config::Node tree = config::parse_yaml(
        "train: {type: csv, target: y, categorical: auto, missing: median, path: " + path.string() + "}",
        {"fuzz.yaml", "/"});
    return data::Splits(config::Reader(tree).root("data"));
  }();
  read_or_refuse([&] {
    data::DatasetMetadata metadata;
    const data::Usage usage{{{data::default_input}}, {{data::default_target}}};
    const auto source = splits.open({"train"}, {}, usage, metadata).at("train").source;
    data::Input last = source->read_input(0, source->size() - 1);
    source->read_target(0, source->size() - 1);
    if (!std::isfinite(last.image().values.back())) throw std::logic_error("an input is not finite");
    if (data::DatasetMetadata::from_header(metadata.to_header())->name_lists() != metadata.name_lists())
      throw std::logic_error("the class names do not survive a checkpoint");
  });
  return 0;
}
