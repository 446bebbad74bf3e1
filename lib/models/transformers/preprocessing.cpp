#include "models/transformers/preprocessing.hpp"

#include <cmath>
#include <map>

#include "formats/json.hpp"

namespace trainer::models {
namespace {

/// By Pillow's numbers.
const std::map<int, std::string> resampling_filters{{0, "nearest_exact"}, {2, "bilinear"}, {3, "bicubic"}};

formats::Json height_and_width(const formats::Json& size) {
  return size.is_object() ? formats::Json{size.at("height"), size.at("width")} : formats::Json{size, size};
}

formats::Json center_crop(const formats::Json& size) {
  return {{"type", "center_crop"}, {"size", size}, {"rounds_down", true}};
}

void add_resizing(const formats::Json& given, formats::Json& steps) {
  const int filter = formats::member_or(given, "resample", 2);
  if (!resampling_filters.contains(filter)) refuse("resample {} is not supported", filter);
  const auto resize = [&](const formats::Json& size) {
    steps.push_back({{"type", "resize"}, {"size", size}, {"interpolation", resampling_filters.at(filter)}});
  };
  const formats::Json& size = given.at("size");
  const formats::Json& edge = size.contains("shortest_edge") ? size.at("shortest_edge") : size;
  if (!given.contains("crop_pct"))
    return resize(size.contains("shortest_edge") ? edge : height_and_width(size));
  // This is the processor of ConvNeXt, which ResNets use. It stretches large images, and crops small ones.
  constexpr int large = 384;
  if (edge >= large) return resize(height_and_width(edge));
  const double fraction = formats::member_or(given, "crop_pct", 0.875);
  if (!(fraction > 0.01)) refuse("crop_pct must be above 0.01");
  resize(std::floor(edge.get<double>() / fraction));
  steps.push_back(center_crop(edge));
}

formats::Json as_size(const formats::Json& size) {
  const formats::Json sides = size.is_array() ? size : formats::Json::array({size});
  return {{"height", sides.front()}, {"width", sides.back()}};
}

formats::Json for_each_channel(const formats::Json& values) {
  return values.is_array() && values.size() == 1 ? values[0] : values;
}

/// False if no processor has such a step, after those that `processor` has.
bool add_to_processor(const formats::Json& step, formats::Json& processor) {
  const std::string type = step.at("type");
  if (processor.at("do_normalize")) return false;
  if (type == "normalize") {
    processor.update({{"do_normalize", true},
                      {"image_mean", for_each_channel(step.at("mean"))},
                      {"image_std", for_each_channel(step.at("std"))}});
    return true;
  }
  if (processor.at("do_center_crop")) return false;
  const formats::Json& size = formats::member(step, "size");
  if (type == "center_crop") {
    processor.update({{"do_center_crop", true},
                      {"crop_size", as_size(size)},
                      {"image_processor_type", "BitImageProcessor"}});
    return true;
  }
  if (type != "resize" || processor.at("do_resize") || step.contains("max_size")) return false;
  processor["do_resize"] = true;
  processor["size"] =
      size.size() == 2 ? as_size(size) : formats::Json{{"shortest_edge", size.is_array() ? size[0] : size}};
  for (const auto& [number, name] : resampling_filters) {
    if (name == step.at("interpolation").get<std::string>()) processor["resample"] = number;
  }
  return processor.contains("resample");
}

}  // namespace

std::string transforms_of_preprocessor(const std::string& json) {
  return formats::reading("preprocessor_config.json", [&] {
    const formats::Json given = formats::parse_json(json);
    if (!formats::member_or(given, "do_rescale", true) ||
        std::abs(formats::member_or(given, "rescale_factor", 1.0 / 255) * 255 - 1) > 1e-6)
      refuse("only a rescale_factor of 1/255 is supported");
    formats::Json steps = formats::Json::array();
    if (formats::member_or(given, "do_resize", true)) add_resizing(given, steps);
    if (formats::member_or(given, "do_center_crop", false))
      steps.push_back(center_crop(height_and_width(given.at("crop_size"))));
    if (formats::member_or(given, "do_normalize", true)) {
      steps.push_back({{"type", "normalize"},
                       {"mean", formats::member_or<formats::Json>(given, "image_mean", 0.5)},
                       {"std", formats::member_or<formats::Json>(given, "image_std", 0.5)}});
    }
    return steps.dump();
  });
}

std::optional<std::string> preprocessor_of_transforms(const std::string& transforms_json) {
  formats::Json processor{{"image_processor_type", "ViTImageProcessor"},
                          {"do_resize", false},
                          {"do_center_crop", false},
                          {"do_rescale", true},
                          {"rescale_factor", 1.0 / 255},
                          {"do_normalize", false},
                          {"do_convert_rgb", true}};
  for (const formats::Json& step : formats::Json::parse(transforms_json)) {
    if (!add_to_processor(step, processor)) return std::nullopt;
  }
  return processor.dump(2);
}

}  // namespace trainer::models
