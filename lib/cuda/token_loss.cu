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

/// The rows that have a target, in order.
struct RowList {
  const int32_t* targets;
  unsigned count;
  unsigned classes;
  int32_t ignored;
  unsigned* rows;
  unsigned* length;

  __device__ bool has_target(unsigned row) const {
    return targets[row] != ignored && static_cast<unsigned>(targets[row]) < classes;
  }
};

/// One block, in which each thread takes a run of rows.
__global__ void __launch_bounds__(block_threads) list_rows(const RowList list) {
  __shared__ unsigned found[block_threads];
  const unsigned run = (list.count + block_threads - 1) / block_threads;
  const unsigned first = threadIdx.x * run;
  const unsigned end = std::min(first + run, list.count);
  found[threadIdx.x] = 0;
  for (unsigned row = first; row < end; ++row) found[threadIdx.x] += list.has_target(row) ? 1 : 0;
  __syncthreads();
  unsigned place = 0;
  for (unsigned thread = 0; thread < threadIdx.x; ++thread) place += found[thread];
  for (unsigned row = first; row < end; ++row) {
    if (list.has_target(row)) list.rows[place++] = row;
  }
  if (threadIdx.x == block_threads - 1) *list.length = place;
}

/// A block for each row that is listed.
template <class T>
__global__ void __launch_bounds__(block_threads)
    gather_rows(const T* all, const unsigned* rows, unsigned width, T* listed) {
  for (unsigned c = threadIdx.x; c < width; c += block_threads)
    listed[size_t{blockIdx.x} * width + c] = all[size_t{rows[blockIdx.x]} * width + c];
}

__global__ void __launch_bounds__(block_threads)
    scatter_rows(const float* listed, const unsigned* rows, unsigned width, float* all) {
  for (unsigned c = threadIdx.x; c < width; c += block_threads)
    all[size_t{rows[blockIdx.x]} * width + c] = listed[size_t{blockIdx.x} * width + c];
}

/// A chunk of the listed rows. The targets and the sums have one place for each row of the batch.
template <class Element>
struct TokenRows {
  const float* logits;
  Element* slopes;  ///< They may be the logits' own memory.
  const int32_t* targets;
  float* losses;
  float* likelihoods;
  float* right;
  unsigned classes;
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
__global__ void __launch_bounds__(block_threads)
    score_tokens(const TokenRows<Element> rows, const unsigned* listed) {
  const unsigned row = listed[blockIdx.x];
  const float* logits = rows.logits + size_t{blockIdx.x} * rows.classes;
  Element* slopes = rows.slopes + size_t{blockIdx.x} * rows.classes;
  const int32_t target = rows.targets[row];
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

/// Gathers the rows that have a target, so that the others cost nothing.
template <class Element>
class TokenLossKernel {
 public:
  TokenLossKernel(const graph::LinearCrossEntropy& op, LoweringContext& context, const RowList& list,
                  float* sums)
      : blas_(context.device.blas),
        in_(context.in),
        out_(context.out),
        list_(list),
        width_(in_[1].columns()),
        chunk_(rows_in_chunk(op, list)),
        tf32_(op.tf32),
        hidden_(context.scratch<Element>(size_t{chunk_} * width_)),
        gradient_(context.scratch<float>(size_t{chunk_} * width_)),
        logits_(context.scratch<float>(size_t{chunk_} * list.classes)),
        rows_{logits_,
              is_half(in_[1].type.dtype) ? context.scratch<Element>(size_t{chunk_} * list.classes)
                                         : reinterpret_cast<Element*>(logits_),
              list.targets,
              sums,
              sums + list.count,
              sums + size_t{2} * list.count,
              list.classes,
              op.label_smoothing} {}

  // cuBLAS takes its sizes from the host, which therefore waits for the length of the list.
  void operator()(const Stream& stream) const {
    unsigned length = 0;
    stream.copy(&length, list_.length, sizeof(length), cudaMemcpyDeviceToHost);
    stream.synchronize();
    if (length == 0 && out_.size() > 3)
      CHECKED(cudaMemsetAsync(out_[3].data, 0, out_[3].type.bytes(), stream.get()));
    for (unsigned first = 0; first < length; first += chunk_)
      run_chunk(stream, list_.rows + first, std::min(chunk_, length - first), first == 0);
  }

 private:
  static unsigned rows_in_chunk(const graph::LinearCrossEntropy& op, const RowList& list) {
    constexpr unsigned max_logits = 64 << 20;
    return std::min(list.count, op.chunk_rows > 0 ? static_cast<unsigned>(op.chunk_rows)
                                                  : std::max(1U, max_logits / list.classes));
  }

  void run_chunk(const Stream& stream, const unsigned* listed, unsigned count, bool is_first) const {
    const Operand& weight = in_[1];
    const TensorType hidden_type{{count, width_}, weight.type.dtype};
    const TensorType slopes_type{{count, list_.classes}, weight.type.dtype};
    launch(stream, gather_rows<Element>, count, in_[0].as<const Element>(), listed, width_, hidden_);
    blas_.multiply({false, true, tf32_}, hidden_type, hidden_, weight.type, weight.data,
                   {logits_, DType::f32});
    launch(stream, score_tokens<Element>, count, rows_, listed);
    if (out_.size() > 2) {
      blas_.multiply({false, false, tf32_}, slopes_type, rows_.slopes, weight.type, weight.data,
                     {gradient_, DType::f32});
      launch(stream, scatter_rows, count, gradient_, listed, width_, out_[2].as());
    }
    if (out_.size() > 3) {
      blas_.multiply({true, false, tf32_}, slopes_type, rows_.slopes, hidden_type, hidden_,
                     {out_[3].data, DType::f32, !is_first});
    }
  }

  const Blas& blas_;
  std::vector<Operand> in_;
  std::vector<Operand> out_;
  RowList list_;
  unsigned width_;
  unsigned chunk_;
  bool tf32_;
  Element* hidden_;
  float* gradient_;
  float* logits_;
  TokenRows<Element> rows_;
};

template <class P>
void token_loss(P /*single*/, const graph::LinearCrossEntropy& op, LoweringContext& context) {
  const unsigned count = context.in[0].rows();
  const RowList list{context.in[2].as<int32_t>(),
                     count,
                     context.in[1].rows(),
                     op.ignore_index,
                     context.scratch<unsigned>(count),
                     context.scratch<unsigned>(1)};
  auto* sums = context.scratch<float>(size_t{3} * count);
  add_zero_fill({reinterpret_cast<std::byte*>(sums), {{3, count}}}, context);
  if (context.out.size() > 2) add_zero_fill(context.out[2], context);
  context.add([=](const Stream& stream) { launch(stream, list_rows, 1, list); });
  context.add_uncaptured(TokenLossKernel<typename P::Element>(op, context, list, sums));
  sum_floats(context, sums, count, StoreTotal{context.out[0].as()});
  sum_floats(context, sums + count, count, StoreTotal{context.out[1].as()});
  sum_floats(context, sums + size_t{2} * count, count, StoreTotal{context.out[1].as() + 1});
}

}  // namespace

void lower(const graph::LinearCrossEntropy& op, LoweringContext& context) {
  with_single(context.in[0], [&](auto single) { token_loss(single, op, context); });
}

}  // namespace trainer::cuda
