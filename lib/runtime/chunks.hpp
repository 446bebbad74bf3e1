#pragma once

#include <algorithm>
#include <vector>

#include "graph/ops/optimizer.hpp"

namespace trainer::runtime {

/// The optimizer's unit of work. Its size is fixed, so that the gradient norm is bit-identical on ranks with
/// different thread counts or processors. Otherwise their weights would drift apart.
struct Chunk {
  static constexpr int64_t max_count = graph::chunk_elements;
  size_t segment;
  int64_t first;
  int64_t count;
  int64_t number;  ///< Among the chunks of all ranks.
};

inline int64_t count_chunks(const graph::Segment& segment) {
  return ceil_div(segment.count, Chunk::max_count);
}

inline Chunk chunk_at(const std::vector<graph::Segment>& segments, size_t segment, int64_t index) {
  const int64_t first = index * Chunk::max_count;
  return {segment, first, std::min(Chunk::max_count, segments[segment].count - first),
          segments[segment].first_chunk + index};
}

inline std::vector<Chunk> cut_into_chunks(const std::vector<graph::Segment>& segments) {
  std::vector<Chunk> chunks;
  for (size_t segment = 0; segment < segments.size(); ++segment) {
    for (int64_t index = 0; index < count_chunks(segments[segment]); ++index)
      chunks.push_back(chunk_at(segments, segment, index));
  }
  return chunks;
}

}  // namespace trainer::runtime
