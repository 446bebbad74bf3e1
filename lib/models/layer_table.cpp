#include "models/layer_table.hpp"

#include <algorithm>
#include <limits>

#include "base/contains.hpp"
#include "models/deeplab.hpp"
#include "nn/layers.hpp"

namespace trainer::models {
namespace {

using config::Section;
using Parser = nn::Layer (*)(const std::string& type, const Section& keys);

/// A size in one dimension is a width, whose height is `neutral`: the value that changes nothing.
template <int dimensions>
graph::Extent parse_extent(const config::Value& value, int64_t neutral) {
  if constexpr (dimensions == 1) {
    return {neutral, value.integer(neutral)};
  } else {
    return value.height_and_width(neutral);
  }
}

template <int dimensions>
graph::Extent parse_conv_padding(const config::Value& padding, const graph::Window& window) {
  if (padding.is("valid")) return {0, 0};
  if (!padding.is("same")) return parse_extent<dimensions>(padding, 0);
  if (window.stride != graph::Extent{1, 1} || window.reach(0) % 2 == 0 || window.reach(1) % 2 == 0) {
    padding.refuse("same needs stride 1 and an odd kernel_size");
  }
  return {window.reach(0) / 2, window.reach(1) / 2};
}

template <int dimensions, bool is_transposed = false>
nn::ConvOptions parse_conv_options(const Section& keys) {
  nn::ConvOptions options{.out_channels = keys.require("out_channels").integer(1)};
  graph::Window& window = options.window;
  window.size = parse_extent<dimensions>(keys.require("kernel_size"), 1);
  window.stride = parse_extent<dimensions>(keys.get("stride"), 1);
  window.dilation = parse_extent<dimensions>(keys.get("dilation"), 1);
  window.padding = is_transposed ? parse_extent<dimensions>(keys.get("padding"), 0)
                                 : parse_conv_padding<dimensions>(keys.get("padding"), window);
  options.groups = keys.get("groups").integer(1);
  options.bias = keys.get("bias").boolean();
  return options;
}

template <int dimensions, nn::Layer (*make)(const nn::ConvOptions&)>
nn::Layer parse_conv(const std::string& /*type*/, const Section& keys) {
  return make(parse_conv_options<dimensions>(keys));
}

nn::Layer parse_conv_transpose(const std::string& /*type*/, const Section& keys) {
  const nn::ConvOptions options = parse_conv_options<2, true>(keys);
  const config::Value value = keys.get("output_padding");
  const graph::Extent extra = value.height_and_width(0);
  if (extra[0] >= options.window.stride[0] || extra[1] >= options.window.stride[1])
    value.refuse("must be smaller than stride");
  return nn::conv_transpose2d(options, extra);
}

nn::Layer parse_linear(const std::string& /*type*/, const Section& keys) {
  const int64_t out_features = keys.require("out_features").integer(1);
  return nn::linear(out_features, keys.get("bias").boolean());
}

nn::Layer parse_batch_norm(const std::string& /*type*/, const Section& keys) {
  const double eps = keys.get("eps").number(config::positive);
  return nn::batch_norm(eps, keys.get("momentum").number(config::zero_to_one));
}

nn::Layer parse_embedding(const std::string& /*type*/, const Section& keys) {
  const int64_t rows = keys.require("num_embeddings").integer(1);
  const int64_t columns = keys.require("embedding_dim").integer(1);
  const auto padding = keys.find("padding_idx");
  return nn::embedding(rows, columns, padding ? (padding->integer(-rows, rows - 1) + rows) % rows : -1);
}

constexpr int64_t max_rank = 8;

/// A list of at most `max_rank` integers.
std::vector<int64_t> parse_integers(const config::Value& value, int64_t min,
                                    int64_t max = config::Value::default_max) {
  std::vector<int64_t> integers;
  for (const config::Value& item : value.items()) integers.push_back(item.integer(min, max));
  if (integers.empty() || std::ssize(integers) > max_rank)
    value.refuse(fmt::format("must have 1 to {} values", max_rank));
  return integers;
}

nn::Layer parse_parameter(const std::string& /*type*/, const Section& keys) {
  const Shape shape = parse_integers(keys.require("shape"), 1);
  const std::string init = keys.get("init").word();
  if (init != "normal") return nn::parameter(shape, {.scale = init == "ones" ? 1.0F : 0});
  const auto deviation = static_cast<float>(keys.get("std").number(config::non_negative));
  return nn::parameter(shape, {nn::Initializer::Kind::normal, deviation});
}

nn::Layer parse_layer_norm(const std::string& /*type*/, const Section& keys) {
  const double eps = keys.get("eps").number(config::positive);
  const bool has_weight = keys.get("elementwise_affine").boolean();
  const nn::Affine affine = keys.get("bias").boolean() ? nn::Affine::weight_and_bias : nn::Affine::weight;
  return nn::layer_norm(eps, has_weight ? affine : nn::Affine::none);
}

nn::Layer parse_rms_norm(const std::string& /*type*/, const Section& keys) {
  const auto given = keys.find("eps");
  const double eps = given ? given->number(config::positive) : std::numeric_limits<float>::epsilon();
  return nn::rms_norm(eps, keys.get("elementwise_affine").boolean() ? nn::Affine::weight : nn::Affine::none);
}

nn::Layer parse_group_norm(const std::string& /*type*/, const Section& keys) {
  const int64_t groups = keys.require("num_groups").integer(1);
  const double eps = keys.get("eps").number(config::positive);
  return nn::group_norm(groups, eps,
                        keys.get("affine").boolean() ? nn::Affine::weight_and_bias : nn::Affine::none);
}

std::optional<int64_t> parse_dim(const Section& keys) {
  const auto dim = keys.find("dim");
  return dim ? std::optional(dim->integer(-max_rank, max_rank)) : std::nullopt;
}

nn::Layer parse_softmax(const std::string& /*type*/, const Section& keys) {
  return nn::softmax(parse_dim(keys));
}

nn::Layer parse_concat(const std::string& /*type*/, const Section& keys) {
  return nn::concat(parse_dim(keys).value_or(1));
}

nn::Layer parse_mean(const std::string& /*type*/, const Section& keys) {
  const std::vector<int64_t> dims = parse_integers(keys.require("dim"), -max_rank, max_rank);
  return nn::mean(dims, keys.get("keepdim").boolean());
}

nn::Layer parse_permute(const std::string& /*type*/, const Section& keys) {
  return nn::permute(parse_integers(keys.require("dims"), -max_rank, max_rank));
}

nn::Layer parse_reshape(const std::string& /*type*/, const Section& keys) {
  const config::Value value = keys.require("shape");
  const Shape shape = parse_integers(value, -1);
  if (contains(shape, 0) || std::count(shape.begin(), shape.end(), -1) > 1)
    value.refuse("sizes must be positive, except for one -1");
  return nn::reshape(shape);
}

nn::Layer parse_activation(const std::string& type, const Section& keys) {
  using kernels::Unary;
  const kernels::UnaryRow& row =
      *std::find_if(kernels::unary_rows.begin(), kernels::unary_rows.end(),
                    [&](const kernels::UnaryRow& other) { return other.name == type; });
  graph::Unary op{row.kind};
  if (!row.use.key.empty()) op.parameter = static_cast<float>(keys.get(std::string(row.use.key)).number());
  if (row.kind == Unary::gelu) {
    if (const auto form = keys.find("approximate"); form && form->word() == "tanh")
      op.kind = Unary::gelu_tanh;
  }
  if (const auto offset = row.kind == Unary::scale ? keys.find("offset") : std::nullopt)
    return nn::scale_and_shift(op.parameter, static_cast<float>(offset->number()));
  return nn::activation(type, op);
}

template <int dimensions, nn::Layer (*make)(const graph::Window&)>
nn::Layer parse_pool(const std::string& /*type*/, const Section& keys) {
  graph::Window window{.size = parse_extent<dimensions>(keys.require("kernel_size"), 1)};
  const auto stride = keys.find("stride");
  window.stride = stride ? parse_extent<dimensions>(*stride, 1) : window.size;
  const config::Value padding = keys.get("padding");
  window.padding = parse_extent<dimensions>(padding, 0);
  if (2 * window.padding[0] > window.size[0] || 2 * window.padding[1] > window.size[1]) {
    padding.refuse("must be at most half of kernel_size");
  }
  return make(window);
}

nn::Layer parse_adaptive_pool(const std::string& /*type*/, const Section& keys) {
  return nn::adaptive_avg_pool2d(keys.require("output_size").height_and_width(1));
}

template <nn::Layer (*make)(double)>
nn::Layer parse_drop(const std::string& /*type*/, const Section& keys) {
  return make(keys.get("p").number(config::zero_to_one));
}

template <graph::Binary::Kind kind>
nn::Layer parse_combine(const std::string& type, const Section& /*keys*/) {
  return nn::combine(type, kind);
}

template <nn::Layer (*make)()>
nn::Layer without_keys(const std::string& /*type*/, const Section& /*keys*/) {
  return make();
}

nn::Layer parse_upsample(const std::string& /*type*/, const Section& keys) {
  graph::Upsample op;
  if (keys.get("mode").word() == "bilinear") {
    op.mode = graph::Upsample::Mode::bilinear;
    op.align_corners = keys.get("align_corners").boolean();
  }
  keys.require_one_of("scale_factor", "size_of");
  if (const auto factor = keys.find("scale_factor")) {
    constexpr config::Interval allowed{.low = 0, .high = 1024, .excludes_low = true};
    const std::vector<config::Value> factors = factor->is_list() ? factor->items(2) : factor->items();
    op.factor = {factors.front().number(allowed), factors.back().number(allowed)};
  }
  return nn::upsample(op);
}

constexpr auto resnets = std::to_array<config::Option<ResNetOptions>>({
    {"resnet18", {{2, 2, 2, 2}, false}},
    {"resnet34", {{3, 4, 6, 3}, false}},
    {"resnet50", {{3, 4, 6, 3}, true}},
    {"resnet101", {{3, 4, 23, 3}, true}},
});

ResNetOptions parse_resnet_options(const Section& keys) {
  ResNetOptions options = keys.require("type").choice(resnets).value;
  options.cifar_stem = keys.get("stem").word() == "cifar";
  return options;
}

nn::Layer parse_resnet(const std::string& type, const Section& keys) {
  const int64_t num_classes = keys.get("num_classes").integer(0);
  return resnet(type, parse_resnet_options(keys), num_classes);
}

nn::Layer parse_deeplab(const std::string& /*type*/, const Section& keys) {
  DeepLabOptions options{.num_classes = keys.require("num_classes").integer(1)};
  const Section backbone = keys.require("backbone").section();
  options.backbone = parse_resnet_options(backbone);
  options.backbone_type = backbone.require("type").text();
  if (const auto weights = backbone.find("weights")) options.backbone_weights.emplace(*weights);
  if (const auto classes = backbone.find("num_classes"); classes && classes->integer(0) != 0)
    classes->refuse("a backbone has no classifier");
  options.backbone.output_stride = keys.get("output_stride").integer(1);
  if (options.backbone.output_stride != 8 && options.backbone.output_stride != 16)
    keys.require("output_stride").refuse("must be 8 or 16");
  options.dropout = keys.get("dropout").number(config::zero_to_one);
  return deeplabv3plus(options);
}

struct LayerRow {
  std::string_view type;
  Parser parse;
  InputKind input = InputKind::tensor;
  bool keeps_integers = false;
  bool is_convolutional = false;
};

constexpr bool with_integers = true;

constexpr LayerRow convolutional(std::string_view type, Parser parse) {
  return {type, parse, InputKind::image, false, true};
}

constexpr auto own_rows = std::to_array<LayerRow>({
    {"conv1d", parse_conv<1, nn::conv1d>},
    convolutional("conv2d", parse_conv<2, nn::conv2d>),
    convolutional("conv_transpose2d", parse_conv_transpose),
    {"linear", parse_linear},
    {"embedding", parse_embedding, InputKind::ids},
    {"parameter", parse_parameter, InputKind::none},
    {"batch_norm", parse_batch_norm, InputKind::any},
    {"layer_norm", parse_layer_norm},
    {"rms_norm", parse_rms_norm},
    {"group_norm", parse_group_norm},
    {"softmax", parse_softmax},
    {"flatten", without_keys<nn::flatten>, InputKind::flat, with_integers},
    {"reshape", parse_reshape, InputKind::tensor, with_integers},
    {"permute", parse_permute, InputKind::tensor, with_integers},
    {"concat", parse_concat, InputKind::any, with_integers},
    {"global_avg_pool", without_keys<nn::global_avg_pool>, InputKind::image},
    {"max_pool1d", parse_pool<1, nn::max_pool1d>},
    {"max_pool2d", parse_pool<2, nn::max_pool2d>, InputKind::image},
    {"avg_pool2d", parse_pool<2, nn::avg_pool2d>, InputKind::image},
    {"adaptive_avg_pool2d", parse_adaptive_pool, InputKind::image},
    {"upsample", parse_upsample, InputKind::image},
    {"mean", parse_mean},
    {"dropout", parse_drop<nn::dropout>, InputKind::any},
    {"drop_path", parse_drop<nn::drop_path>, InputKind::any},
    {"add", parse_combine<graph::Binary::Kind::add>, InputKind::any},
    {"mul", parse_combine<graph::Binary::Kind::mul>, InputKind::any},
    convolutional("deeplabv3plus", parse_deeplab),
});

/// Those, with the activations of kernels/unary_ops.inc and the ResNets.
const std::vector<LayerRow>& layer_rows() {
  static const std::vector<LayerRow> all = [] {
    std::vector<LayerRow> rows;
    for (const kernels::UnaryRow& row : kernels::unary_rows) {
      if (row.use.is_layer) rows.push_back({row.name, parse_activation, InputKind::any});
    }
    rows.insert(rows.end(), own_rows.begin(), own_rows.end());
    for (const auto& resnet : resnets) rows.push_back(convolutional(resnet.name, parse_resnet));
    return rows;
  }();
  return all;
}

const LayerRow& layer_row(const std::string& type) {
  const auto row = std::find_if(layer_rows().begin(), layer_rows().end(),
                                [&](const LayerRow& other) { return other.type == type; });
  if (row == layer_rows().end()) throw std::logic_error(fmt::format("{} is not a type of layer", type));
  return *row;
}

}  // namespace

Strings layer_types() {
  Strings types;
  for (const LayerRow& row : layer_rows()) types.emplace_back(row.type);
  return types;
}

InputKind input_kind(const std::string& type) { return layer_row(type).input; }

bool keeps_integers(const std::string& type) { return layer_row(type).keeps_integers; }

bool is_convolutional(const std::string& type) { return layer_row(type).is_convolutional; }

nn::Layer parse_typed_layer(const std::string& type, const Section& keys) {
  return layer_row(type).parse(type, keys);
}

}  // namespace trainer::models
