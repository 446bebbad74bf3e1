#include "cpu/fast/paths.hpp"
#include "cpu/lowering.hpp"
#include "cpu/onednn.hpp"
#include "cpu/parallel.hpp"

namespace trainer::cpu {
namespace {

using Dims = dnnl::memory::dims;
using Format = dnnl::memory::format_tag;

using DataType = dnnl::memory::data_type;

DataType data_type(const TensorType& type) {
  return type.dtype == DType::bf16 ? DataType::bf16 : DataType::f32;
}

Layout matrix_layout(const Operand& matrix, bool transposed) {
  const Shape& shape = matrix.type.shape;
  const DataType type = data_type(matrix.type);
  return transposed ? Layout({shape[1], shape[0]}, type, Format::ba) : Layout(shape, type, Format::ab);
}

/// One convolution, as oneDNN's three passes want it described.
class Convolution {
 public:
  Convolution(const graph::Conv& op, const TensorType& x, const TensorType& filters, const TensorType& y)
      : input(channels_first(x.shape), data_type(x), Format::nhwc),
        output(channels_first(y.shape), data_type(y), Format::nhwc),
        window_(op.window) {
    Dims sizes = channels_first(filters.shape);
    if (op.groups > 1) {
      sizes[0] /= op.groups;
      sizes.insert(sizes.begin(), op.groups);
    }
    stored_filters = Layout(sizes, data_type(filters), op.groups > 1 ? Format::gohwi : Format::ohwi);
    any_filters_ = Layout(sizes, data_type(filters), Format::any);
  }

  dnnl::convolution_forward::primitive_desc forward(const Layout& bias = {}) const {
    const std::tuple head(dnnl::prop_kind::forward_training, direct, input, any_filters_, bias, output);
    return describe<dnnl::convolution_forward>(engine(), attributes(), std::tuple_cat(head, geometry()));
  }

  template <class Pass>
  typename Pass::primitive_desc backward() const {
    const std::tuple head(direct, input, any_filters_, output);
    return describe<Pass>(engine(), attributes(), std::tuple_cat(head, geometry()), forward());
  }

  Layout input;
  Layout output;
  Layout stored_filters;

 private:
  static constexpr auto direct = dnnl::algorithm::convolution_direct;

  std::tuple<Dims, Dims, Dims, Dims> geometry() const {
    const Dims padding{window_.padding[0], window_.padding[1]};
    // oneDNN counts the gaps between taps.
    return {{window_.stride[0], window_.stride[1]},
            {window_.dilation[0] - 1, window_.dilation[1] - 1},
            padding,
            padding};
  }

  graph::Window window_;
  Layout any_filters_;
};

Kernel lower_fast(Pass pass, const Geometry& conv, Site& site) {
  return (choose_path(conv, pass, thread_count()).*pass)(conv, site);
}

}  // namespace

Kernel lower(const graph::MatMul& op, Site& site) {
  if (allows_fast_paths(site)) return multiply_matrices(op, site);
  std::vector<Argument> arguments{{DNNL_ARG_SRC, matrix_layout(site.in[0], op.transpose_a), site.in[0]},
                                  {DNNL_ARG_WEIGHTS, matrix_layout(site.in[1], op.transpose_b), site.in[1]},
                                  {DNNL_ARG_DST, matrix_layout(site.out[0], false), site.out[0]}};
  Layout bias;
  if (site.in.size() > 2) {
    bias = Layout({1, site.in[2].type.elements()}, DataType::f32, Format::ab);
    arguments.push_back({DNNL_ARG_BIAS, bias, site.in[2]});
  }
  const std::tuple layouts(arguments[0].layout, arguments[1].layout, bias, arguments[2].layout);
  return kernel_of(describe<dnnl::matmul>(engine(), attributes(), layouts), arguments, site);
}

Kernel lower(const graph::Conv& op, Site& site) {
  if (const Geometry geometry(op, site.in[0].type, site.out[0].type); allows_fast_paths(site))
    return lower_fast(&ConvPath::forward, geometry, site);
  const Convolution conv(op, site.in[0].type, site.in[1].type, site.out[0].type);
  const bool has_bias = site.in.size() > 2;
  const auto pass = conv.forward(has_bias ? flat_layout(site.in[2]) : Layout());
  const Packing filters = pack(site.in[1], conv.stored_filters, pass.weights_desc(), site);
  std::vector<Argument> arguments{{DNNL_ARG_SRC, conv.input, site.in[0]},
                                  {DNNL_ARG_WEIGHTS, pass.weights_desc(), filters.operand},
                                  {DNNL_ARG_DST, conv.output, site.out[0]}};
  if (has_bias) arguments.push_back({DNNL_ARG_BIAS, flat_layout(site.in[2]), site.in[2]});
  return then(filters.refresh, kernel_of(pass, arguments, site));
}

Kernel lower(const graph::ConvInputGrad& op, Site& site) {
  if (const Geometry geometry(op.forward, site.out[0].type, site.in[0].type); allows_fast_paths(site))
    return lower_fast(&ConvPath::input_gradient, geometry, site);
  const Convolution conv(op.forward, site.out[0].type, site.in[1].type, site.in[0].type);
  const auto pass = conv.backward<dnnl::convolution_backward_data>();
  const Packing filters = pack(site.in[1], conv.stored_filters, pass.weights_desc(), site);
  return then(filters.refresh, kernel_of(pass,
                                         {{DNNL_ARG_DIFF_DST, conv.output, site.in[0]},
                                          {DNNL_ARG_WEIGHTS, pass.weights_desc(), filters.operand},
                                          {DNNL_ARG_DIFF_SRC, conv.input, site.out[0]}},
                                         site));
}

Kernel lower(const graph::ConvFilterGrad& op, Site& site) {
  if (const Geometry geometry(op.forward, site.in[1].type, site.in[0].type); allows_fast_paths(site))
    return lower_fast(&ConvPath::filter_gradient, geometry, site);
  const Convolution conv(op.forward, site.in[1].type, site.out[0].type, site.in[0].type);
  const auto pass = conv.backward<dnnl::convolution_backward_weights>();
  const Layout layout = pass.diff_weights_desc();
  const bool direct = layout == conv.stored_filters;
  const Operand result = direct ? site.out[0] : site.scratch(layout.get_size());
  Kernel compute = kernel_of(pass,
                             {{DNNL_ARG_DIFF_DST, conv.output, site.in[0]},
                              {DNNL_ARG_SRC, conv.input, site.in[1]},
                              {DNNL_ARG_DIFF_WEIGHTS, layout, result}},
                             site);
  return direct ? compute : then(compute, reorder(layout, result, conv.stored_filters, site.out[0], site));
}

}  // namespace trainer::cpu
