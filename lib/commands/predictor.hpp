#pragma once

#include "commands/trained_model.hpp"
#include "engine/inference.hpp"
#include "predict/head.hpp"

namespace trainer::commands {

/// Runs a checkpoint's model over a data set, and says what its outputs mean.
class Predictor {
 public:
  struct Options {
    std::vector<size_t> heads;         ///< The losses whose outputs are wanted.
    std::optional<std::string> layer;  ///< In place of those.
    /// Set for one of the run's own splits, whose samples also get their labels and losses.
    std::optional<std::string> split;
  };

  /// `batch` holds the sample, at `position`.
  using Visit = std::function<void(int64_t index, const predict::Prediction& prediction,
                                   const data::Batch& batch, int64_t position)>;

  /// Collective.
  Predictor(const TrainedModel& trained, runtime::Backend& backend, data::Dataset& dataset, Options options,
            comm::Communicator& world);

  const std::vector<predict::Head>& heads() const { return heads_; }
  /// Collective. Each rank visits its own samples, and then all call `after_round`, until none is left.
  void run(
      const Visit& visit, const std::function<void()>& after_round = [] {});

 private:
  bool gives_trained_output(size_t loss) const;
  predict::Head describe(size_t loss) const;
  predict::Prediction pick(const data::Batch& batch, const engine::Inference::Result& result,
                           int64_t position) const;

  const TrainedModel& trained_;
  Options options_;
  comm::Communicator& world_;
  engine::DeviceModel model_;
  std::optional<engine::Inference> inference_;
  std::vector<predict::Head> heads_;
};

}  // namespace trainer::commands
