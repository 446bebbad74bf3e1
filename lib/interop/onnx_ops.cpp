#include "interop/onnx_ops.hpp"

#include <algorithm>
#include <cmath>

#include "interop/onnx_expression.hpp"

namespace trainer::interop {
namespace {

using formats::OnnxModel;
using Integers = std::vector<int64_t>;
using namespace graph;

template <class Kind, class... Listed>
concept OneOf = (std::is_same_v<Kind, Listed> || ...);

/// The ops that an evaluation's traced graph never holds.
template <class Kind>
concept NeverExported = Decomposable<Kind> ||
    OneOf<Kind, Load, Store, AppendToCache, Contiguous, AllReduce, StartReduce, FinishReduce, StartGather,
          StartReduceScatter, Wait, FillBucket, BucketView, UnaryGrad, Clamp, Dropout, Uniform,
          ConvFilterGrad, EmbeddingGrad, MaxPoolGrad, AvgPoolGrad, UpsampleGrad, BatchStatistics,
          BatchNormParameterGrads, BatchNormGrad, RunningStatsDelta, UpdateRunningStats, CrossEntropy,
          CrossEntropyGrad, PointwiseLoss, PointwiseLossGrad, SumSquares, CheckGradients, OptimizerStep,
          UpdateEma>;

Integers integers_of(const auto& values) { return Integers(values.begin(), values.end()); }

OnnxModel::Attributes attributes_of(const Window& window) {
  const auto& [size, stride, padding, dilation] = window;
  return {{"kernel_shape", integers_of(size)},
          {"strides", integers_of(stride)},
          {"pads", Integers{padding[0], padding[1], padding[0], padding[1]}}};
}

OnnxModel::Attributes attributes_of(const Conv& op) {
  OnnxModel::Attributes attributes = attributes_of(op.window);
  attributes["dilations"] = integers_of(op.window.dilation);
  attributes["group"] = op.groups;
  return attributes;
}

OnnxModel::Attributes bilinear_attributes(const Upsample& op) {
  return {{"mode", "linear"},
          {"coordinate_transformation_mode", op.align_corners ? "align_corners" : "half_pixel"}};
}

/// One node's translation. It has no catch-all, so a new op does not compile until it has an ONNX form, a
/// decomposition, or a place in `NeverExported`.
class NodeTranslation {
 public:
  NodeTranslation(const OnnxTranslation& whole, const Node& node)
      : whole_(whole), node_(node), model_(whole.model) {
    for (const ValueId id : node.inputs) in_.push_back(whole.names[id]);
  }

  template <NeverExported Kind>
  std::string operator()(const Kind& /*op*/) const {
    throw std::logic_error(fmt::format("{} in the layer {} has no ONNX form", Kind::name, node_.scope));
  }

  std::string operator()(const Detach& /*op*/) const { return in_[0]; }

  std::string operator()(const Cast& op) const {
    return is_floating(op.dtype) && is_floating(input().dtype) ? in_[0] : cast_to(op.dtype, in_[0]);
  }

  std::string operator()(const Constant& op) const {
    require_at_every_size(op, [](const Constant& one) { return one.values->data; });
    const HostTensor& other = *twin<Constant>().values;
    if (other.data == op.values->data) return model_.add_constant(*op.values);
    if (output().dtype != DType::i64 || output().rank() > 1) refuse_batch_dependence();
    // What can follow the batch is a count, or the numbers up to one.
    const auto count_in = [](const HostTensor& values) {
      return values.type.rank() == 0 ? values.as<int64_t>()[0] : values.type.elements();
    };
    const int64_t per_sample = count_in(*op.values) / BatchSizes::first;
    const bool is_range = integers_of(other.as<int64_t>()) == integers_of(all_axes(other.type.elements()));
    if (per_sample * BatchSizes::second != count_in(other) || (output().rank() == 1 && !is_range))
      refuse_batch_dependence();
    const auto scalar = [&](const std::string& list) { return model_.add_node("Squeeze", {list}); };
    const std::string count =
        scalar(model_.add_node("Mul", {model_.add_integers({per_sample}), batch_size()}));
    return output().rank() == 0 ? count
                                : model_.add_node("Range", {scalar(model_.add_integers({0})), count,
                                                            scalar(model_.add_integers({1}))});
  }

  std::string operator()(const Zeros& /*op*/) const {
    return model_.add_node("Expand", {cast_to(output().dtype, model_.add_scalar(0)), output_shape()});
  }

  std::string operator()(const Reshape& op) const {
    if (op.shape == input().shape) return in_[0];
    if (output_follows_image()) return model_.add_node("Reshape", {in_[0], borrowed_output_shape(1)});
    // A constant shape lets runtimes fuse more, and it can leave one size open.
    Shape shape = op.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (whole_.follows_batch(node_.outputs[0], axis)) shape[axis] = -1;
    }
    const bool is_enough = std::count(shape.begin(), shape.end(), -1) <= 1;
    return model_.add_node("Reshape", {in_[0], is_enough ? model_.add_integers(shape) : output_shape()});
  }

  std::string operator()(const Permute& op) const { return transposed(in_[0], op.dims); }

  std::string operator()(const Expand& /*op*/) const {
    return model_.add_node("Expand", {in_[0], output_shape()});
  }

  std::string operator()(const Concat& op) const {
    return model_.add_node("Concat", in_, {{"axis", static_cast<int64_t>(op.axis)}});
  }

  std::string operator()(const Slice& op) const {
    if (whole_.follows_batch(node_.inputs[0], op.axis)) refuse_batch_dependence();
    require_at_every_size(op, [](const Slice& one) { return std::pair(one.start, one.length); });
    return model_.add_node(
        "Slice", {in_[0], model_.add_integers({op.start}), model_.add_integers({op.start + op.length}),
                  model_.add_integers({static_cast<int64_t>(op.axis)})});
  }

  std::string operator()(const Unary& op) const {
    if (twin<Unary>().parameter != op.parameter) refuse_batch_dependence();
    require_at_every_size(op, [](const Unary& one) { return one.parameter; });
    return add_expression(row_of(op.kind).onnx, {{"x", in_[0]}}, op.parameter, model_);
  }

  std::string operator()(const Binary& op) const {
    if (op.kind == Binary::Kind::floor_div && is_floating(input().dtype))
      return model_.add_node("Floor", {model_.add_node("Div", in_)});
    const auto apply = [&](const std::string& a, const std::string& b) {
      return add_expression(row_of(op.kind).onnx, {{"a", a}, {"b", b}}, 0, model_);
    };
    if (input().dtype != DType::boolean) return apply(in_[0], in_[1]);
    // ONNX does no arithmetic on booleans.
    const std::string a = cast_to(DType::i64, in_[0]);
    return cast_to(DType::boolean, apply(a, cast_to(DType::i64, in_[1])));
  }

  std::string operator()(const Reduce& op) const {
    if (op.axes.empty()) return in_[0];  // To ONNX no axes would mean all.
    const std::string type(row_of(op.kind).onnx);
    // In operator set 17 this one alone takes its axes as an input.
    if (type == "ReduceSum")
      return model_.add_node(type, {in_[0], model_.add_integers(integers_of(op.axes))});
    return model_.add_node(type, in_, {{"axes", integers_of(op.axes)}});
  }

  std::string operator()(const MatMul& op) const {
    const size_t rank = input().rank();
    if (rank == 2) {
      return model_.add_node(
          "Gemm", in_,
          {{"transA", int64_t{op.transpose_a ? 1 : 0}}, {"transB", int64_t{op.transpose_b ? 1 : 0}}});
    }
    Axes swapped = all_axes(rank);
    std::swap(swapped[rank - 2], swapped[rank - 1]);
    const std::string product =
        model_.add_node("MatMul", {op.transpose_a ? transposed(in_[0], swapped) : in_[0],
                                   op.transpose_b ? transposed(in_[1], swapped) : in_[1]});
    return in_.size() > 2 ? model_.add_node("Add", {product, in_[2]}) : product;
  }

  std::string operator()(const Embedding& /*op*/) const { return model_.add_node("Gather", in_); }

  std::string operator()(const Conv& op) const {
    require_at_every_size(op, [](const Conv& one) { return attributes_of(one); });
    return model_.add_node("Conv", in_, attributes_of(op));
  }

  std::string operator()(const ConvInputGrad& op) const {
    const Window& window = op.forward.window;
    Integers output_padding;
    for (size_t axis = 0; axis < 2; ++axis) {
      output_padding.push_back(
          (image_size(op.input_shape)[axis] + 2 * window.padding[axis] - window.reach(axis)) %
          window.stride[axis]);
    }
    OnnxModel::Attributes attributes = attributes_of(op.forward);
    attributes["output_padding"] = output_padding;
    return model_.add_node("ConvTranspose", in_, attributes);
  }

  std::string operator()(const MaxPool& op) const {
    require_at_every_size(op, [](const MaxPool& one) { return attributes_of(one.window); });
    return model_.add_node("MaxPool", in_, attributes_of(op.window));
  }

  std::string operator()(const AvgPool& op) const {
    const auto is_global = [](const AvgPool& one, const Shape& images) {
      return one.window.size == image_size(images) && one.window.padding == Extent{};
    };
    if (is_global(op, input().shape) && at_every_size<AvgPool>(is_global))
      return model_.add_node("GlobalAveragePool", in_);
    require_at_every_size(op, [](const AvgPool& one) { return attributes_of(one.window); });
    OnnxModel::Attributes attributes = attributes_of(op.window);
    attributes["count_include_pad"] = 1;
    return model_.add_node("AveragePool", in_, attributes);
  }

  /// The batch norm that reads these takes the running mean and variance themselves.
  std::string operator()(const StoredStatistics& /*op*/) const { return in_[0]; }

  std::string operator()(const Moments& /*op*/) const {
    refuse("the batch norm in the layer {} has no running statistics, so it has no ONNX form", node_.scope);
  }

  std::string operator()(const BatchNorm& op) const {
    const ValueIds& running = whole_.graph.nodes()[whole_.producers[node_.inputs[1]]].inputs;
    std::string y = model_.add_node(
        "BatchNormalization", {in_[0], in_[2], in_[3], whole_.names[running[0]], whole_.names[running[1]]},
        {{"epsilon", op.eps}});
    if (BatchNorm::has_residual(in_.size())) y = model_.add_node("Add", {y, in_[4]});
    if (op.activation == Activation::none) return y;
    return add_expression(row_of(function_of(op.activation)).onnx, {{"x", y}}, 0, model_);
  }

  std::string operator()(const Upsample& op) const {
    if (whole_.follows_image(node_.inputs[0], 2) || output_follows_image()) return resize_at_any_size(op);
    switch (op.mode) {
      case Upsample::Mode::nearest: return pick_nearest(op);
      case Upsample::Mode::area: return average_areas(op);
      case Upsample::Mode::bilinear: break;
    }
    return resize_bilinear(op);
  }

 private:
  const TensorType& input() const { return whole_.graph.type(node_.inputs[0]); }
  const TensorType& output() const { return whole_.graph.type(node_.outputs[0]); }

  bool output_follows_image() const {
    return std::ranges::any_of(all_axes(output().rank()),
                               [this](size_t axis) { return whole_.follows_image(node_.outputs[0], axis); });
  }

  /// Whether holds(op, its input's shape) at every other size of image.
  template <class Kind, class Holds>
  bool at_every_size(const Holds& holds) const {
    return std::ranges::all_of(whole_.resized_graphs, [&](const Graph* resized) {
      const Node& node = resized->nodes()[whole_.producers[node_.outputs[0]]];
      return holds(*node.as<Kind>(), node.inputs.empty() ? Shape() : resized->type(node.inputs[0]).shape);
    });
  }

  template <class Kind, class Project>
  void require_at_every_size(const Kind& op, const Project& project) const {
    if (!at_every_size<Kind>(
            [&](const Kind& other, const Shape& /*input*/) { return project(other) == project(op); }))
      refuse_size_dependence();
  }

  [[noreturn]] void refuse_size_dependence() const {
    refuse(
        "--dynamic-size: the {} in the layer {} depends on the size of the image in a way that ONNX cannot "
        "follow; use --size",
        node_.name(), node_.scope);
  }

  /// The output's shape as a tensor, from the sizes of earlier values. `open_axes` of them may be left as -1.
  std::string borrowed_output_shape(int open_axes = 0) const {
    Strings sizes;
    for (size_t axis = 0; axis < output().rank(); ++axis) {
      const std::optional<std::string> size = whole_.find_size(node_.outputs[0], axis);
      if (!size && open_axes-- == 0) refuse_size_dependence();
      sizes.push_back(size ? *size : model_.add_integers({-1}));
    }
    return model_.add_node("Concat", sizes, {{"axis", 0}});
  }

  [[noreturn]] void refuse_batch_dependence() const {
    refuse("the {} in the layer {} depends on the batch size in a way that ONNX cannot follow", node_.name(),
           node_.scope);
  }

  /// This node's op at the other batch size.
  template <class Kind>
  const Kind& twin() const {
    return *whole_.other_graph.nodes()[whole_.producers[node_.outputs[0]]].as<Kind>();
  }

  std::string batch_size() const { return model_.add_node("Shape", {whole_.batch_input}, {{"end", 1}}); }

  /// The output's shape as a tensor, for whatever batch size the input has.
  std::string output_shape() const {
    if (output_follows_image()) return borrowed_output_shape();
    Shape fixed = output().shape;
    Shape per_sample(fixed.size());
    for (size_t axis = 0; axis < fixed.size(); ++axis) {
      if (!whole_.follows_batch(node_.outputs[0], axis)) continue;
      per_sample[axis] = std::exchange(fixed[axis], 0) / BatchSizes::first;
      if (per_sample[axis] * BatchSizes::second != whole_.other_graph.type(node_.outputs[0]).shape[axis])
        refuse_batch_dependence();
    }
    return model_.add_node("Add", {model_.add_integers(fixed),
                                   model_.add_node("Mul", {model_.add_integers(per_sample), batch_size()})});
  }

  std::string cast_to(DType dtype, const std::string& x) const {
    return model_.add_node("Cast", {x}, {{"to", OnnxModel::type_code(dtype)}});
  }

  std::string transposed(const std::string& x, const Axes& dims) const {
    return model_.add_node("Transpose", {x}, {{"perm", integers_of(dims)}});
  }

  std::string resize_bilinear(const Upsample& op) const {
    const OnnxModel::Attributes attributes = bilinear_attributes(op);
    if (op.factor[0] > 0 && !op.align_corners) {
      // Rounded down to fp32, the factor could give a size that is one short.
      const auto scale = [&](size_t axis) {
        const auto factor = static_cast<float>(op.factor[axis]);
        if (op.size[axis] == image_size(input().shape)[axis]) return 1.0F;
        return factor < op.factor[axis] ? std::nextafter(factor, INFINITY) : factor;
      };
      return model_.add_node("Resize", {in_[0], "", model_.add_floats({1, 1, scale(0), scale(1)}, {4})},
                             attributes);
    }
    const std::string sizes = model_.add_node(
        "Concat", {model_.add_node("Shape", in_, {{"end", 2}}), model_.add_integers(integers_of(op.size))},
        {{"axis", 0}});
    return model_.add_node("Resize", {in_[0], "", "", sizes}, attributes);
  }

  std::string resize_at_any_size(const Upsample& op) const {
    if (op.mode == Upsample::Mode::area) refuse_size_dependence();
    if (op.mode == Upsample::Mode::bilinear && op.factor[0] > 0 && !op.align_corners)
      return resize_bilinear(op);
    OnnxModel::Attributes attributes{
        {"mode", "nearest"}, {"nearest_mode", "floor"}, {"coordinate_transformation_mode", "asymmetric"}};
    if (op.mode == Upsample::Mode::bilinear) attributes = bilinear_attributes(op);
    if (op.factor[0] == 0)
      return model_.add_node("Resize", {in_[0], "", "", borrowed_output_shape()}, attributes);
    // With other factors, runtimes do not all round as PyTorch does.
    if (op.factor[0] != std::floor(op.factor[0]) || op.factor[1] != std::floor(op.factor[1]))
      refuse_size_dependence();
    const std::vector<float> scales{1, 1, static_cast<float>(op.factor[0]), static_cast<float>(op.factor[1])};
    return model_.add_node("Resize", {in_[0], "", model_.add_floats(scales, {4})}, attributes);
  }

  /// Runtimes round Resize's positions in ways of their own, which here would move whole pixels.
  std::string pick_nearest(const Upsample& op) const {
    std::string x = in_[0];
    int64_t axis = 2;
    for (const AxisTaps& taps : op.taps(input().shape))
      x = model_.add_node("Gather", {x, model_.add_integers(integers_of(taps.sources))}, {{"axis", axis++}});
    return x;
  }

  /// ONNX has no adaptive pool, so each axis is multiplied by the matrix of its averages.
  std::string average_areas(const Upsample& op) const {
    const ImageTaps taps = op.taps(input().shape);
    const auto matrix = [&](size_t axis) {
      const int64_t columns = image_size(input().shape)[axis];
      std::vector<float> weights(op.size[axis] * columns);
      for (int64_t row = 0; row < op.size[axis]; ++row) {
        for (int32_t tap = taps[axis].starts[row]; tap < taps[axis].starts[row + 1]; ++tap)
          weights[row * columns + taps[axis].sources[tap]] = taps[axis].weights[tap];
      }
      return model_.add_floats(weights, {op.size[axis], columns});
    };
    const std::string rows = model_.add_node("MatMul", {matrix(0), in_[0]});
    return model_.add_node("MatMul", {rows, transposed(matrix(1), {1, 0})});
  }

  const OnnxTranslation& whole_;
  const Node& node_;
  OnnxModel& model_;
  Strings in_;
};

}  // namespace

std::string OnnxTranslation::add(const Node& node) const {
  return std::visit(NodeTranslation(*this, node), node.op);
}

}  // namespace trainer::interop
