#include "data/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace trainer::data {
namespace {

using Json = nlohmann::json;
using Header = std::map<std::string, std::string>;

Json inputs_to_json(const TensorSpecs& inputs) {
  Json json = Json::array();
  for (const TensorSpec& input : inputs)
    json.push_back(
        {{"name", input.name}, {"shape", input.shape}, {"dtype", input.holds_ids() ? "int64" : "float32"}});
  return json;
}

TensorSpecs read_inputs(const Header& header) {
  if (!header.contains("inputs")) {
    const Shape shape = Json::parse(header.at("input_shape"));
    return shape.empty() ? TensorSpecs() : TensorSpecs{{default_input, shape}};
  }
  TensorSpecs inputs;
  for (const Json& input : Json::parse(header.at("inputs")))
    inputs.push_back(
        {input.at("name"), input.at("shape"), input.at("dtype") == "int64" ? DType::i64 : DType::f32});
  return inputs;
}

std::map<std::string, TargetMetadata> read_named_targets(const Header& header) {
  std::map<std::string, TargetMetadata> targets;
  if (!header.contains("targets")) return targets;
  const Json json = Json::parse(header.at("targets"));
  for (const auto& [name, target] : json.items())
    targets[name] = {target.at("class_names"), target.at("columns")};
  return targets;
}

bool is_whole(const DatasetMetadata& metadata) {
  const auto has_sizes = [](const TensorSpec& input) {
    return std::all_of(input.shape.begin(), input.shape.end(), [](int64_t size) { return size > 0; });
  };
  return metadata.version >= DataVersion::v1 && metadata.means.size() == metadata.features.size() &&
         metadata.deviations.size() == metadata.features.size() &&
         std::all_of(metadata.inputs.begin(), metadata.inputs.end(), has_sizes);
}

}  // namespace

const TargetMetadata& DatasetMetadata::target(const std::string& name) const {
  static const TargetMetadata unknown;
  const auto found = targets.find(name);
  return found == targets.end() ? unknown : found->second;
}

std::vector<std::pair<std::string, Strings>> DatasetMetadata::name_lists() const {
  std::vector<std::pair<std::string, Strings>> lists;
  for (const auto& [name, known] : targets) {
    if (!known.classes.empty())
      lists.emplace_back(name == default_target ? "classes" : name + " classes", known.classes);
  }
  if (!features.empty()) lists.emplace_back("features", features);
  return lists;
}

Header DatasetMetadata::to_header() const {
  const TargetMetadata& unnamed = target(default_target);
  const Json columns{
      {"features", features}, {"mean", means}, {"std", deviations}, {"targets", unnamed.columns}};
  Header header{{"class_names", Json(unnamed.classes).dump()},
                {"columns", columns.dump()},
                {"data_version", Json(version).dump()},
                {"holdout", Json(holdout).dump()},
                {"input_shape", Json(inputs.size() == 1 ? inputs[0].shape : Shape()).dump()}};
  if (!inputs.empty() && inputs != TensorSpecs{{default_input, inputs[0].shape}})
    header["inputs"] = inputs_to_json(inputs).dump();
  if (classifies_text) header["classifies_text"] = "true";
  Json named;
  for (const auto& [name, known] : targets) {
    if (name != default_target) named[name] = {{"class_names", known.classes}, {"columns", known.columns}};
  }
  if (!named.empty()) header["targets"] = named.dump();
  return header;
}

std::optional<DatasetMetadata> DatasetMetadata::from_header(const Header& header) {
  Header entries = header;
  entries.merge(DatasetMetadata{.version = DataVersion::v1}.to_header());
  try {
    const Json columns = Json::parse(entries.at("columns"));
    DatasetMetadata metadata{read_inputs(entries),
                             read_named_targets(entries),
                             columns.at("features"),
                             columns.at("mean"),
                             columns.at("std"),
                             Json::parse(entries.at("holdout")),
                             Json::parse(entries.at("data_version")),
                             entries.contains("classifies_text")};
    metadata.targets[default_target] = {Json::parse(entries.at("class_names")), columns.at("targets")};
    return is_whole(metadata) ? std::optional(metadata) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace trainer::data
