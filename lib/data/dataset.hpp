#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "data/source.hpp"
#include "data/transforms.hpp"

namespace trainer::data {

/// Rows of a source.
using Indices = std::vector<uint32_t>;

struct Batch {
  int64_t size = 0;
  std::vector<float> inputs;   ///< Channels last, as the graph takes them.
  std::vector<float> targets;  ///< In PyTorch's order.
};

/// What counts as a target: a class below `classes`, or else a finite value within the interval.
struct TargetRule {
  int64_t classes = 0;
  std::optional<int32_t> ignore_index;
  config::Interval values;
};

/// Some rows of a source, and the transforms that they go through.
class Dataset {
 public:
  Dataset(config::Place place, std::shared_ptr<const Source> source, Indices rows,
          std::vector<Transform> transforms, uint64_t seed, float target_padding);

  int64_t size() const { return std::ssize(rows_); }
  /// One sample's, after the transforms, with channels first.
  const Shape& input_shape() const { return input_shape_; }
  const Shape& target_shape() const { return target_shape_; }
  size_t sample_bytes() const {
    return (element_count(input_shape_) + element_count(target_shape_)) * sizeof(float);
  }

  /// Random transforms draw by `epoch`, and make their neutral choice without one.
  Batch load(std::span<const uint32_t> indices, std::optional<int64_t> epoch, int threads = 1) const;
  /// Lets `load` use a batch's memory again: faulting in new pages can take longer than a GPU's step.
  void recycle(Batch batch) const;

  /// Refuses the first bad sample in one of `parts` consecutive shares.
  void check(const TargetRule& rule, int part, int parts) const;

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<Batch> batches;
  };

  Batch take_spare() const;
  Sample read(uint32_t row, std::optional<int64_t> epoch) const;

  config::Place place_;
  std::shared_ptr<const Source> source_;
  Indices rows_;
  std::vector<Transform> transforms_;
  uint64_t seed_;
  float target_padding_;
  Shape input_shape_;
  Shape target_shape_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace trainer::data
