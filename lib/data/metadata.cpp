#include "data/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace trainer::formats {

NLOHMANN_JSON_SERIALIZE_ENUM(DateOrder, {{DateOrder::day_first, "day_first"},
                                         {DateOrder::month_first, "month_first"},
                                         {DateOrder::year_first, "year_first"}})

}  // namespace trainer::formats

namespace trainer::data {

NLOHMANN_JSON_SERIALIZE_ENUM(ColumnEncoding::Kind, {{ColumnEncoding::Kind::number, "number"},
                                                    {ColumnEncoding::Kind::category, "category"},
                                                    {ColumnEncoding::Kind::date, "date"}})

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
    targets[name] = {target.at("class_names"), target.at("columns"), target.value("multi_label", false)};
  return targets;
}

Json columns_to_json(const DatasetMetadata& metadata) {
  Json json{{"features", metadata.features},
            {"mean", metadata.means},
            {"std", metadata.deviations},
            {"targets", metadata.target(default_target).columns}};
  if (metadata.target(default_target).is_multi_label) json["multi_label"] = true;
  if (!metadata.medians.empty()) json["median"] = metadata.medians;
  if (!metadata.id_column.empty()) json["id"] = metadata.id_column;
  for (const ColumnEncoding& encoding : metadata.encodings) {
    Json& entry = json["encodings"].emplace_back(Json{{"type", encoding.kind}});
    if (encoding.kind == ColumnEncoding::Kind::category) entry["categories"] = encoding.categories;
    if (encoding.date_order) entry["order"] = *encoding.date_order;
  }
  if (!metadata.encodings.empty()) json["values"] = metadata.value_names();
  return json;
}

std::vector<ColumnEncoding> read_encodings(const Json& columns) {
  std::vector<ColumnEncoding> encodings;
  for (const Json& entry : columns.value("encodings", Json::array())) {
    encodings.push_back({entry.at("type"), entry.value("categories", Strings())});
    if (entry.contains("order")) encodings.back().date_order = entry["order"].get<formats::DateOrder>();
  }
  return encodings;
}

bool is_whole(const DatasetMetadata& metadata) {
  const auto has_sizes = [](const TensorSpec& input) {
    return std::all_of(input.shape.begin(), input.shape.end(), [](int64_t size) { return size > 0; });
  };
  if (!metadata.encodings.empty() && metadata.encodings.size() != metadata.features.size()) return false;
  const size_t width = metadata.value_names().size();
  return metadata.version >= DataVersion::v1 && metadata.means.size() == width &&
         metadata.deviations.size() == width &&
         (metadata.medians.empty() || metadata.medians.size() == width) &&
         std::all_of(metadata.inputs.begin(), metadata.inputs.end(), has_sizes);
}

}  // namespace

const Strings& ColumnEncoding::parts() const {
  static const Strings of_date{"year", "month", "day", "weekday"};
  return kind == Kind::date ? of_date : categories;
}

const ColumnEncoding& DatasetMetadata::encoding(size_t feature) const {
  static const ColumnEncoding number;
  return encodings.empty() ? number : encodings[feature];
}

Strings DatasetMetadata::value_names() const {
  Strings names;
  for (size_t i = 0; i < features.size(); ++i) {
    if (encoding(i).kind == ColumnEncoding::Kind::number) names.push_back(features[i]);
    for (const std::string& part : encoding(i).parts()) names.push_back(features[i] + "=" + part);
  }
  return names;
}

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
  Header header{{"class_names", Json(unnamed.classes).dump()},
                {"columns", columns_to_json(*this).dump()},
                {"data_version", Json(version).dump()},
                {"holdout", Json(holdout).dump()},
                {"input_shape", Json(inputs.size() == 1 ? inputs[0].shape : Shape()).dump()}};
  if (!inputs.empty() && inputs != TensorSpecs{{default_input, inputs[0].shape}})
    header["inputs"] = inputs_to_json(inputs).dump();
  if (classifies_text) header["classifies_text"] = "true";
  if (pixel_inputs) header["pixel_inputs"] = Json(*pixel_inputs).dump();
  Json named;
  for (const auto& [name, known] : targets) {
    if (name == default_target) continue;
    named[name] = {{"class_names", known.classes}, {"columns", known.columns}};
    if (known.is_multi_label) named[name]["multi_label"] = true;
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
                             entries.contains("classifies_text"),
                             read_encodings(columns),
                             columns.value("median", std::vector<double>()),
                             columns.value("id", "")};
    if (entries.contains("pixel_inputs"))
      metadata.pixel_inputs = Json::parse(entries.at("pixel_inputs")).get<Strings>();
    metadata.targets[default_target] = {Json::parse(entries.at("class_names")), columns.at("targets"),
                                        columns.value("multi_label", false)};
    return is_whole(metadata) ? std::optional(metadata) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace trainer::data
