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
    std::vector<double> of_samples;      ///< What it adds to the loss that each sample would have alone.
  };
  using Result = std::vector<LossResult>;

  /// What is read back, beside the losses' sums.
  struct Readback {
    std::vector<size_t> heads;  ///< The losses whose outputs are.
    bool sample_losses = false;
    /// Its output follows those of the losses, as if it were one more. `heads` must name that position.
    std::optional<nn::Reference> layer;
  };

  /// `name` is what errors call the data set.
  Inference(DeviceModel& model, const data::Dataset& dataset, std::string name, BatchFeeder::Purpose purpose,
            Readback readback);

  /// The total loss of one sample of a batch, if `sample_losses` was asked for.
  static double loss_of(const Result& result, int64_t sample);

  /// As the model's layers name them.
  const nn::WeightsFiles& weights_files() const { return weights_files_; }
  const BatchFeeder& feeder() const { return feeder_; }
  const data::Rules& rules() const { return rules_; }
  /// The shape of a loss's output for the first sample.
  const Shape& output_shape(size_t loss) const { return first_shapes_[loss]; }

  runtime::Plan full_plan() const { return plan(feeder_.spec(feeder_.largest_batch())).plan; }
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
    void run_alone(int64_t first, const Visit& visit);
    void run_in_step(int64_t first, const Visit& visit);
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
    std::optional<graph::BufferId> sample_sums;
    std::optional<graph::Variable> sum;
    std::optional<graph::Variable> token_statistics;
  };

  Forward trace(graph::Graph& graph, const data::BatchSpec& spec) const;
  ProgramCache::Planned plan(const data::BatchSpec& spec) const;
  const ProgramCache::Entry& program(const data::BatchSpec& spec);
  /// Writes the batch, and returns its program.
  const ProgramCache::Entry& load(const data::Batch& batch);
  Result read(const data::Batch& batch, const ProgramCache::Entry& entry) const;
  std::vector<double> read_sample_losses(size_t loss, const data::Batch& batch, const Shape& output) const;

  DeviceModel& model_;
  std::string name_;
  BatchFeeder feeder_;
  std::optional<nn::Reference> layer_;
  nn::WeightsFiles weights_files_;
  data::Rules rules_;
  std::vector<Shape> first_shapes_;
  std::vector<LossBuffers> buffers_;
};

}  // namespace trainer::engine
