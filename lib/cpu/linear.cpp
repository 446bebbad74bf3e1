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

/// Describes the operand as a batch of matrices. An operand of rank 2 is a batch of one.
MemoryDesc matrix_layout(const Operand& matrices, bool transposed) {
  const int64_t rows = matrices.type.shape[matrices.type.rank() - 2];
  const int64_t columns = matrices.type.columns();
  const int64_t count = matrices.type.rows() / rows;
  const DataType type = data_type(matrices.type);
  return transposed ? MemoryDesc({count, columns, rows}, type, Format::acb)
                    : MemoryDesc({count, rows, columns}, type, Format::abc);
}

/// Describes one convolution to oneDNN, for each of its three passes.
class Convolution {
 public:
  Convolution(const graph::Conv& op, const TensorType& x, const TensorType& filters, const TensorType& y)
      : input(x.shape, data_type(x), Format::nhwc),
        output(y.shape, data_type(y), Format::nhwc),
        window_(op.window) {
    Dims sizes = filters.shape;
    if (op.groups > 1) {
      sizes[0] /= op.groups;
      sizes.insert(sizes.begin(), op.groups);
    }
    stored_filters = MemoryDesc(sizes, data_type(filters), op.groups > 1 ? Format::gohwi : Format::ohwi);
    any_filters_ = MemoryDesc(sizes, data_type(filters), Format::any);
  }

  dnnl::convolution_forward::primitive_desc forward(const MemoryDesc& bias = {}) const {
    const std::tuple head(dnnl::prop_kind::forward_training, direct, input, any_filters_, bias, output);
    return describe<dnnl::convolution_forward>(engine(), attributes(), std::tuple_cat(head, geometry()));
  }

  template <class Pass>
  typename Pass::primitive_desc backward() const {
    const std::tuple head(direct, input, any_filters_, output);
    return describe<Pass>(engine(), attributes(), std::tuple_cat(head, geometry()), forward());
  }

  MemoryDesc input;
  MemoryDesc output;
  MemoryDesc stored_filters;

 private:
  static constexpr auto direct = dnnl::algorithm::convolution_direct;

  std::tuple<Dims, Dims, Dims, Dims> geometry() const {
    const Dims padding{window_.padding[0], window_.padding[1]};
    // oneDNN's dilation counts the gaps between taps, so it is one less than PyTorch's.
    return {{window_.stride[0], window_.stride[1]},
            {window_.dilation[0] - 1, window_.dilation[1] - 1},
            padding,
            padding};
  }

  graph::Window window_;
  MemoryDesc any_filters_;
};

Kernel lower_fast(Pass pass, const Geometry& conv, LoweringContext& context) {
  return (choose_path(conv, pass, thread_count()).*pass)(conv, context);
}

}  // namespace

Kernel lower(const graph::MatMul& op, LoweringContext& context) {
  if (allows_fast_paths(context))
    return context.out[0].type.rows() == 1 ? multiply_vector(op, context) : multiply_matrices(op, context);
  std::vector<Argument> arguments{
      {DNNL_ARG_SRC, matrix_layout(context.in[0], op.transpose_a), context.in[0]},
      {DNNL_ARG_WEIGHTS, matrix_layout(context.in[1], op.transpose_b), context.in[1]},
      {DNNL_ARG_DST, matrix_layout(context.out[0], false), context.out[0]}};
  MemoryDesc bias;
  if (context.in.size() > 2) {
    bias = MemoryDesc({1, 1, context.in[2].type.elements()}, DataType::f32, Format::abc);
    arguments.push_back({DNNL_ARG_BIAS, bias, context.in[2]});
  }
  const std::tuple layouts(arguments[0].layout, arguments[1].layout, bias, arguments[2].layout);
  return kernel_of(describe<dnnl::matmul>(engine(), attributes(), layouts), arguments, context);
}

Kernel lower(const graph::Conv& op, LoweringContext& context) {
  if (const Geometry geometry(op, context.in[0].type, context.out[0].type); allows_fast_paths(context))
    return lower_fast(&ConvPath::forward, geometry, context);
  const Convolution conv(op, context.in[0].type, context.in[1].type, context.out[0].type);
  const bool has_bias = context.in.size() > 2;
  const auto pass = conv.forward(has_bias ? flat_desc(context.in[2]) : MemoryDesc());
  const Packing filters = pack(context.in[1], conv.stored_filters, pass.weights_desc(), context);
  std::vector<Argument> arguments{{DNNL_ARG_SRC, conv.input, context.in[0]},
                                  {DNNL_ARG_WEIGHTS, pass.weights_desc(), filters.operand},
                                  {DNNL_ARG_DST, conv.output, context.out[0]}};
  if (has_bias) arguments.push_back({DNNL_ARG_BIAS, flat_desc(context.in[2]), context.in[2]});
  return then(filters.refresh, kernel_of(pass, arguments, context));
}

Kernel lower(const graph::ConvInputGrad& op, LoweringContext& context) {
  if (const Geometry geometry(op.forward, context.out[0].type, context.in[0].type);
      allows_fast_paths(context))
    return lower_fast(&ConvPath::input_gradient, geometry, context);
  const Convolution conv(op.forward, context.out[0].type, context.in[1].type, context.in[0].type);
  const auto pass = conv.backward<dnnl::convolution_backward_data>();
  const Packing filters = pack(context.in[1], conv.stored_filters, pass.weights_desc(), context);
  return then(filters.refresh, kernel_of(pass,
                                         {{DNNL_ARG_DIFF_DST, conv.output, context.in[0]},
                                          {DNNL_ARG_WEIGHTS, pass.weights_desc(), filters.operand},
                                          {DNNL_ARG_DIFF_SRC, conv.input, context.out[0]}},
                                         context));
}

Kernel lower(const graph::ConvFilterGrad& op, LoweringContext& context) {
  if (const Geometry geometry(op.forward, context.in[1].type, context.in[0].type); allows_fast_paths(context))
    return lower_fast(&ConvPath::filter_gradient, geometry, context);
  const Convolution conv(op.forward, context.in[1].type, context.out[0].type, context.in[0].type);
  const auto pass = conv.backward<dnnl::convolution_backward_weights>();
  const MemoryDesc layout = pass.diff_weights_desc();
  const bool direct = layout == conv.stored_filters;
  const Operand result = direct ? context.out[0] : context.scratch(layout.get_size());
  Kernel compute = kernel_of(pass,
                             {{DNNL_ARG_DIFF_DST, conv.output, context.in[0]},
                              {DNNL_ARG_SRC, conv.input, context.in[1]},
                              {DNNL_ARG_DIFF_WEIGHTS, layout, result}},
                             context);
  return direct ? compute
                : then(compute, reorder(layout, result, conv.stored_filters, context.out[0], context));
}

}  // namespace trainer::cpu
