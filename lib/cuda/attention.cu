#include <limits>

#include "cuda/attention_tiles.cuh"
#include "cuda/lowering.hpp"
#include "cuda/packs.cuh"

// A block takes 32 queries of one head, and goes through the keys a tile at a time. The gradients of the keys
// and values have a kernel in which a block takes 32 keys instead, so that nothing is summed with atomics.
namespace trainer::cuda {
namespace {

/// An N x length x heads x width tensor.
template <class Element>
struct Heads {
  explicit Heads(const Operand& tensor)
      : data(tensor.as<Element>()),
        length(static_cast<unsigned>(tensor.type.shape[1])),
        count(tensor.rows() / static_cast<unsigned>(tensor.type.shape[0]) / length),
        width(tensor.columns()) {}

  __device__ HeadRows<Element> rows(unsigned sample, unsigned head, unsigned first) const {
    return {data + ((sample * length + first) * count + head) * width, length - first, width, count * width};
  }

  Element* data;
  unsigned length;
  unsigned count;
  unsigned width;
};

/// The 32 rows that a block takes.
struct BlockTile {
  template <class Element>
  __device__ explicit BlockTile(const Heads<Element>& tensor) {
    const unsigned tiles = blocks_for(tensor.length, tile_side);
    sample = blockIdx.x / tiles / tensor.count;
    head = blockIdx.x / tiles % tensor.count;
    first = blockIdx.x % tiles * tile_side;
  }

  unsigned sample;
  unsigned head;
  unsigned first;
};

template <class Element>
unsigned tile_count(const Operand& tensor) {
  const Heads<Element> heads(tensor);
  return tensor.rows() / heads.length * blocks_for(heads.length, tile_side);
}

template <class Element>
struct AttentionProblem {
  AttentionProblem(const graph::Attention& attention, const Operand* in)
      : op(attention),
        queries(in[0]),
        keys(in[1]),
        values(in[2]),
        segments(in[3].as<int64_t>()),
        given_offset(in[4].as<int64_t>()),
        position(attention.dropout.p > 0 ? in[5].as<int64_t>() : nullptr) {}

  __device__ unsigned group() const { return queries.count / keys.count; }
  __device__ unsigned offset() const {
    const int64_t last = keys.length - queries.length;
    return static_cast<unsigned>(*given_offset < 0 ? 0 : *given_offset > last ? last : *given_offset);
  }
  __device__ unsigned index_of(unsigned sample, unsigned head, unsigned query) const {
    return (sample * queries.count + head) * queries.length + query;
  }

  __device__ bool sees(unsigned sample, unsigned query, unsigned key) const {
    const int64_t* own = segments + sample * keys.length;
    return query < queries.length && key < keys.length && (!op.is_causal || key <= offset() + query) &&
           own[offset() + query] == own[key];
  }

  /// Whether any query of one tile sees any key of the other. All threads must call it, and get the same
  /// answer.
  __device__ bool tiles_meet(unsigned sample, unsigned first_query, unsigned first_key) const {
    if (op.is_causal && first_key >= offset() + first_query + tile_side) return false;
    __shared__ unsigned by_warp[block_threads / warp_threads];
    unsigned pairs = 0;
    for (unsigned k = 0; k < columns_of_thread; ++k)
      pairs += sees(sample, first_query + fragment_row(), first_key + fragment_column(k)) ? 1 : 0;
    pairs = warp_sum(pairs);
    __syncthreads();
    if (threadIdx.x % warp_threads == 0) by_warp[threadIdx.x / warp_threads] = pairs;
    __syncthreads();
    for (const unsigned others : by_warp) pairs |= others;
    return pairs != 0;
  }

  /// The factor by which dropout multiplies a weight.
  __device__ float kept(unsigned sample, unsigned head, unsigned query, unsigned key) const {
    if (position == nullptr) return 1;
    const int64_t element = (int64_t{head} * queries.length + query) * keys.length + key;
    const float draw =
        graph::Uniform{0, 0, op.dropout.seed, op.dropout.stream}.draw(position, sample, element);
    return draw < op.dropout.p ? 0 : op.dropout.gain();
  }

  graph::Attention op;
  Heads<Element> queries;
  Heads<Element> keys;
  Heads<Element> values;
  const int64_t* segments;
  const int64_t* given_offset;
  const int64_t* position;
};

template <class Element, unsigned slices>
__global__ void __launch_bounds__(block_threads, 1)
    attend(const AttentionProblem<Element> problem, const Heads<Element> y, float* log_sums) {
  const auto [sample, head, first] = BlockTile(y);
  const unsigned query = first + fragment_row();
  float largest = std::numeric_limits<float>::lowest();
  float total = 0;
  RowSums<slices> result;
  for (unsigned key = 0; key < problem.keys.length; key += tile_side) {
    if (!problem.tiles_meet(sample, first, key)) continue;
    const unsigned key_head = head / problem.group();
    Fragment weights =
        dot_rows(problem.queries.rows(sample, head, first), problem.keys.rows(sample, key_head, key));
    for (unsigned k = 0; k < columns_of_thread; ++k) {
      weights[k] = problem.sees(sample, query, key + fragment_column(k))
                       ? weights[k] * problem.op.scale
                       : -std::numeric_limits<float>::infinity();
    }
    const float top =
        std::fmax(largest, across_row(weights, [](float a, float b) { return std::fmax(a, b); }));
    const float shrink = std::exp(largest - top);
    for (float& weight : weights) weight = std::exp(weight - top);
    total = total * shrink + across_row(weights, std::plus<>());
    largest = top;
    for (unsigned k = 0; k < columns_of_thread; ++k)
      weights[k] *= problem.kept(sample, head, query, key + fragment_column(k));
    result.scale(shrink);
    result.add_product(weights, problem.values.rows(sample, key_head, key));
  }
  result.write(y.rows(sample, head, first), 1 / total);
  if (query < y.length && fragment_column(0) == 0)
    log_sums[problem.index_of(sample, head, query)] = largest + std::log(total);
}

template <class Element>
struct AttentionBackward : AttentionProblem<Element> {
  /// Turns a query's products with a key and a value into that pair's weight, and the gradient of its
  /// product.
  __device__ void differentiate(unsigned sample, unsigned head, unsigned query, unsigned key, float& weight,
                                float& slope) const {
    if (!this->sees(sample, query, key)) {
      weight = slope = 0;
      return;
    }
    const unsigned index = this->index_of(sample, head, query);
    const float factor = this->kept(sample, head, query, key);
    const float share = std::exp(weight * this->op.scale - log_sums[index]);
    slope = share * (slope * factor - means[index]) * this->op.scale;
    weight = share * factor;
  }

  Heads<Element> dy;
  const float* log_sums;
  float* means;  ///< Of each query's dy times y. The first kernel writes them.
};

template <class Element, unsigned slices>
__global__ void __launch_bounds__(block_threads, 1)
    differentiate_queries(const AttentionBackward<Element> problem, const Heads<Element> y,
                          const Heads<Element> result) {
  const auto [sample, head, first] = BlockTile(y);
  const unsigned query = first + fragment_row();
  const HeadRows<Element> dy = problem.dy.rows(sample, head, first);
  Fragment products{};
  for (unsigned slice = 0; slice * tile_side < y.width; ++slice) {
    products = each_lane([](float sum, float a, float b) { return sum + a * b; }, products, dy.read(slice),
                         y.rows(sample, head, first).read(slice));
  }
  const float mean = across_row(products, std::plus<>());
  if (query < y.length && fragment_column(0) == 0)
    problem.means[problem.index_of(sample, head, query)] = mean;
  RowSums<slices> gradient;
  for (unsigned key = 0; key < problem.keys.length; key += tile_side) {
    if (!problem.tiles_meet(sample, first, key)) continue;
    const HeadRows<Element> keys = problem.keys.rows(sample, head / problem.group(), key);
    Fragment weights = dot_rows(problem.queries.rows(sample, head, first), keys);
    Fragment slopes = dot_rows(dy, problem.values.rows(sample, head / problem.group(), key));
    for (unsigned k = 0; k < columns_of_thread; ++k)
      problem.differentiate(sample, head, query, key + fragment_column(k), weights[k], slopes[k]);
    gradient.add_product(slopes, keys);
  }
  gradient.write(result.rows(sample, head, first));
}

template <class Element, unsigned slices>
__global__ void __launch_bounds__(block_threads, 1)
    differentiate_keys(const AttentionBackward<Element> problem, const Heads<Element> of_keys,
                       const Heads<Element> of_values) {
  const auto [sample, key_head, first] = BlockTile(of_keys);
  RowSums<slices> key_gradient;
  RowSums<slices> value_gradient;
  for (unsigned query = 0; query < problem.queries.length; query += tile_side) {
    if (!problem.tiles_meet(sample, query, first)) continue;
    for (unsigned head = key_head * problem.group(); head < (key_head + 1) * problem.group(); ++head) {
      const HeadRows<Element> queries = problem.queries.rows(sample, head, query);
      const HeadRows<Element> dy = problem.dy.rows(sample, head, query);
      Fragment weights = dot_rows(problem.keys.rows(sample, key_head, first), queries);
      Fragment slopes = dot_rows(problem.values.rows(sample, key_head, first), dy);
      for (unsigned k = 0; k < columns_of_thread; ++k)
        problem.differentiate(sample, head, query + fragment_column(k), first + fragment_row(), weights[k],
                              slopes[k]);
      key_gradient.add_product(slopes, queries);
      value_gradient.add_product(weights, dy);
    }
  }
  key_gradient.write(of_keys.rows(sample, key_head, first));
  value_gradient.write(of_values.rows(sample, key_head, first));
}

/// Calls visit(element, slices). Narrow heads get kernels that need fewer registers.
template <class Visit>
void with_head_size(const Operand& queries, const Visit& visit) {
  constexpr unsigned narrow = 2;
  constexpr unsigned wide = graph::Attention::max_head_size / tile_side;
  with_single(queries, [&]<class P>(P /*single*/) {
    queries.columns() <= narrow* tile_side
        ? visit(typename P::Element(), std::integral_constant<unsigned, narrow>())
        : visit(typename P::Element(), std::integral_constant<unsigned, wide>());
  });
}

template <class Element, class Slices>
void add_attention(Element /*element*/, Slices /*slices*/, const graph::Attention& op,
                   LoweringContext& context) {
  context.add(
      [problem = AttentionProblem<Element>(op, context.in.data()), out = context.out](const Stream& stream) {
        launch(stream, attend<Element, Slices::value>, tile_count<Element>(out[0]), problem,
               Heads<Element>(out[0]), out[1].as());
      });
}

template <class Element, class Slices>
void add_attention(Element /*element*/, Slices /*slices*/, const graph::AttentionGrad& op,
                   LoweringContext& context) {
  const AttentionBackward<Element> problem{{op.forward, &context.in[op.first_forward_input]},
                                           Heads<Element>(context.in[0]),
                                           context.in[2].as(),
                                           context.scratch<float>(context.in[2].elements())};
  context.add([problem, y = Heads<Element>(context.in[1]), out = context.out](const Stream& stream) {
    launch(stream, differentiate_queries<Element, Slices::value>, tile_count<Element>(out[0]), problem, y,
           Heads<Element>(out[0]));
    launch(stream, differentiate_keys<Element, Slices::value>, tile_count<Element>(out[1]), problem,
           Heads<Element>(out[1]), Heads<Element>(out[2]));
  });
}

}  // namespace

void lower(const graph::Attention& op, LoweringContext& context) {
  with_head_size(context.in[0],
                 [&](auto element, auto slices) { add_attention(element, slices, op, context); });
}

void lower(const graph::AttentionGrad& op, LoweringContext& context) {
  with_head_size(context.in[0],
                 [&](auto element, auto slices) { add_attention(element, slices, op, context); });
}

}  // namespace trainer::cuda
