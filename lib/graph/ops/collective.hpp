#pragma once

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// The sum of its input over all ranks.
struct AllReduce {
  static constexpr std::string_view name = "all_reduce";
  static constexpr auto layouts = any_shared_layout;

  static Types infer(const Types& in) { return {in[0]}; }
};

/// Starts summing a variable over all ranks, in place, while the program goes on.
struct StartReduce {
  static constexpr std::string_view name = "start_reduce";
  Variable bucket;

  static Types infer(const Types& /*in*/) { return {}; }
  Writes writes(size_t /*input_count*/) const { return {{bucket}}; }
};

/// Waits for every StartReduce before it.
struct FinishReduce {
  static constexpr std::string_view name = "finish_reduce";

  static Types infer(const Types& /*in*/) { return {}; }
  static Writes writes(size_t /*input_count*/) { return {}; }
};

/// Starts joining the ranks' flat inputs, in the order of the ranks. Its output is ready after a Wait.
struct StartGather {
  static constexpr std::string_view name = "start_gather";
  int64_t ranks = 1;

  Types infer(const Types& in) const { return {{{in[0].elements() * ranks}}}; }
};

/// Starts summing a bucket over all ranks. This rank's part of the sum is written or added to `shard`, and
/// the bucket's content is lost.
struct StartReduceScatter {
  static constexpr std::string_view name = "start_reduce_scatter";
  Variable shard;
  bool accumulate = false;

  static Types infer(const Types& /*in*/) { return {}; }
  Writes writes(size_t /*input_count*/) const { return {{shard}}; }
};

/// Waits for the gather that fills its input, or for the reduce-scatter that reads it.
struct Wait {
  static constexpr std::string_view name = "wait";

  static Types infer(const Types& /*in*/) { return {}; }
  static Writes writes(size_t /*input_count*/) { return {}; }
};

/// Flat floats that hold each input as it lies in memory, and zeros between them. The compiler has the inputs
/// computed in place where it can.
struct FillBucket {
  static constexpr std::string_view name = "fill_bucket";
  std::vector<size_t> offsets;  ///< In bytes, ascending.
  TensorType bucket;

  Types infer(const Types& /*in*/) const { return {bucket}; }
};

/// A tensor within a bucket.
struct BucketView {
  static constexpr std::string_view name = "bucket_view";
  static constexpr bool is_view = true;
  size_t offset = 0;  ///< In bytes.
  TensorType type;

  Types infer(const Types& /*in*/) const { return {type}; }
  Layouts layouts(const Types& /*in*/, const Types& /*out*/) const { return {{Layout()}, {type.layout}}; }
};

}  // namespace trainer::graph
