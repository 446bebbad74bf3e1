#include <limits>

#include "cuda/device_state.hpp"
#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"

namespace trainer::cuda {
namespace {

/// What one pass over some of a row's logits finds.
struct LogitSummary {
  float largest;
  unsigned best;
  float powers;  ///< The sum of exp(logit - largest).
  float total;

  __device__ void add(const LogitSummary& other) {
    const float top = std::fmax(largest, other.largest);
    powers = powers * std::exp(largest - top) + other.powers * std::exp(other.largest - top);
    if (other.largest > largest || (other.largest == largest && other.best < best)) best = other.best;
    largest = top;
    total += other.total;
  }
};

/// A chunk of rows. The sums have one place for each row.
template <class Element>
struct TokenRows {
  const float* logits;
  Element* slopes;  ///< They may be the logits' own memory.
  const int32_t* targets;
  float* losses;
  float* likelihoods;
  float* right;
  unsigned classes;
  int32_t ignored;
  float smoothing;
};

__device__ LogitSummary summarize(const float* logits, unsigned classes) {
  __shared__ LogitSummary parts[block_threads];
  LogitSummary own{std::numeric_limits<float>::lowest(), classes, 0, 0};
  for (unsigned c = threadIdx.x; c < classes; c += block_threads) own.add({logits[c], c, 1, logits[c]});
  parts[threadIdx.x] = own;
  for (unsigned distance = block_threads / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (threadIdx.x < distance) parts[threadIdx.x].add(parts[threadIdx.x + distance]);
  }
  __syncthreads();
  return parts[0];
}

/// A block for each row.
template <class Element>
__global__ void __launch_bounds__(block_threads) score_tokens(const TokenRows<Element> rows) {
  const unsigned row = blockIdx.x;
  const float* logits = rows.logits + size_t{row} * rows.classes;
  Element* slopes = rows.slopes + size_t{row} * rows.classes;
  const int32_t target = rows.targets[row];
  if (target == rows.ignored || static_cast<unsigned>(target) >= rows.classes) {
    for (unsigned c = threadIdx.x; c < rows.classes; c += block_threads)
      slopes[c] = static_cast<Element>(0.0F);
    if (threadIdx.x == 0) rows.losses[row] = rows.likelihoods[row] = rows.right[row] = 0;
    return;
  }
  // This is read before the threads meet in `summarize`, since one of them overwrites it afterwards.
  const float own = logits[target];
  const LogitSummary summary = summarize(logits, rows.classes);
  const float spread = rows.smoothing / static_cast<float>(rows.classes);
  for (unsigned c = threadIdx.x; c < rows.classes; c += block_threads) {
    const float mass = spread + (c == static_cast<unsigned>(target) ? 1 - rows.smoothing : 0);
    slopes[c] = static_cast<Element>(std::exp(logits[c] - summary.largest) / summary.powers - mass);
  }
  if (threadIdx.x != 0) return;
  const float likelihood = std::log(summary.powers) - (own - summary.largest);
  rows.likelihoods[row] = likelihood;
  rows.losses[row] = likelihood + rows.smoothing * (own - summary.total / static_cast<float>(rows.classes));
  rows.right[row] = summary.best == static_cast<unsigned>(target) ? 1 : 0;
}

// The host does not know which rows have a target, so all of them go through the products.
template <class P>
void token_loss(P /*single*/, const graph::LinearCrossEntropy& op, LoweringContext& context) {
  using Element = typename P::Element;
  constexpr unsigned max_logits = 64 << 20;
  const Operand weight = context.in[1];
  const unsigned count = context.in[0].rows();
  const unsigned classes = weight.rows();
  const unsigned width = weight.columns();
  const unsigned chunk = std::min(
      count, op.chunk_rows > 0 ? static_cast<unsigned>(op.chunk_rows) : std::max(1U, max_logits / classes));
  auto* logits = context.scratch<float>(size_t{chunk} * classes);
  auto* slopes = is_half(weight.type.dtype) ? context.scratch<Element>(size_t{chunk} * classes)
                                            : reinterpret_cast<Element*>(logits);
  const std::array sums{context.scratch<float>(count), context.scratch<float>(count),
                        context.scratch<float>(count)};
  for (unsigned first = 0; first < count; first += chunk) {
    const unsigned rows = std::min(chunk, count - first);
    const TokenRows<Element> part{logits,          slopes,          context.in[2].as<int32_t>() + first,
                                  sums[0] + first, sums[1] + first, sums[2] + first,
                                  classes,         op.ignore_index, op.label_smoothing};
    const Element* hidden = context.in[0].as<Element>() + size_t{first} * width;
    const TensorType hidden_type{{rows, width}, weight.type.dtype};
    const TensorType slopes_type{{rows, classes}, weight.type.dtype};
    context.add([=, &blas = context.device.blas, out = context.out, tf32 = op.tf32](const Stream& stream) {
      blas.multiply({false, true, tf32}, hidden_type, hidden, weight.type, weight.data, {logits, DType::f32});
      launch(stream, score_tokens<Element>, rows, part);
      if (out.size() > 2)
        blas.multiply({false, false, tf32}, slopes_type, slopes, weight.type, weight.data,
                      {out[2].as() + size_t{first} * width, DType::f32});
      if (out.size() > 3)
        blas.multiply({true, false, tf32}, slopes_type, slopes, hidden_type, hidden,
                      {out[3].data, DType::f32, first > 0});
    });
  }
  sum_floats(context, sums[0], count, StoreTotal{context.out[0].as()});
  sum_floats(context, sums[1], count, StoreTotal{context.out[1].as()});
  sum_floats(context, sums[2], count, StoreTotal{context.out[1].as() + 1});
}

}  // namespace

void lower(const graph::LinearCrossEntropy& op, LoweringContext& context) {
  with_single(context.in[0], [&](auto single) { token_loss(single, op, context); });
}

}  // namespace trainer::cuda
