#pragma once

#include "base/progress_bar.hpp"
#include "comm/communicator.hpp"
#include "data/prefetcher.hpp"
#include "engine/batch_feeder.hpp"

namespace trainer::engine {

/// Runs the model forward on a data set whose samples may differ in size.
class Inference {
 public:
  /// What one loss gives for a batch. The tensors are row-major, and only heads have them.
  struct LossResult {
    HostTensor output;
    HostTensor target;  ///< Only where that is an input or a layer.
    double sum = 0;
    double divisor = 0;
    std::array<double, 3> token_sums{};  ///< A language model has these in place of its output.
  };
  using Result = std::vector<LossResult>;

  /// `name` is what errors call the data set. `heads` are the losses whose outputs are read back.
  Inference(DeviceModel& model, const data::Dataset& dataset, std::string name, BatchFeeder::Purpose purpose,
            const std::vector<size_t>& heads);

  const BatchFeeder& feeder() const { return feeder_; }
  const data::Rules& rules() const { return rules_; }
  /// The shape of a loss's output for the first sample.
  const Shape& output_shape(size_t loss) const { return first_shapes_[loss]; }

  size_t arena_bytes(int64_t batch_size) const { return plan(feeder_.spec(batch_size)).plan.arena_bytes; }
  void prepare() { program(feeder_.spec(feeder_.largest_batch())); }

  /// One pass over the data set. Batch k goes to rank k mod N, so every sample counts once, in the same batch
  /// on any number of ranks.
  class Pass {
   public:
    /// `first` is the index of the batch's first sample.
    using Visit = std::function<void(int64_t first, const data::Batch& batch, Result result)>;

    /// `title` heads its progress bar.
    Pass(Inference& inference, std::string title, std::optional<int64_t> epoch, comm::Communicator& world);

    bool is_over() const { return round_ * world_.size() >= batches_; }
    /// Collective: a batch for each rank, which is visited in parts if its samples differ in size.
    void run_round(const Visit& visit);

   private:
    int64_t first_of(int64_t round) const;
    Status status() const;

    Inference& inference_;
    comm::Communicator& world_;
    std::string title_;
    ProgressBar bar_;
    int64_t batches_;
    int64_t round_ = 0;
    data::Prefetcher<std::vector<data::Batch>> loaded_;
  };

 private:
  /// Where a program leaves what one loss gives.
  struct LossBuffers {
    std::optional<graph::BufferId> output;
    std::optional<graph::BufferId> target;
    std::optional<graph::Variable> sum;
    std::optional<graph::Variable> token_statistics;
  };

  Forward trace(graph::Graph& graph, const data::BatchSpec& spec) const;
  ProgramCache::Planned plan(const data::BatchSpec& spec) const;
  const ProgramCache::Entry& program(const data::BatchSpec& spec);
  Result run(const data::Batch& batch);

  DeviceModel& model_;
  std::string name_;
  BatchFeeder feeder_;
  data::Rules rules_;
  std::vector<Shape> first_shapes_;
  std::vector<LossBuffers> buffers_;
};

}  // namespace trainer::engine
