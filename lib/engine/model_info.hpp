#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/batch_feeder.hpp"

namespace trainer::engine {

/// What the first trace for training finds out about the model. That trace also creates the model's tensors,
/// and gives them their places.
struct ModelInfo {
  struct Layer {
    std::string path;
    std::string type;
    Shape output;  ///< Channels first.
    std::string shares;
  };

  ModelInfo(DeviceModel& model, const BatchFeeder& feeder);

  /// The parameters that get a gradient in some epoch.
  std::vector<optim::Parameter> trained() const;
  std::set<std::string> frozen_in(int64_t epoch) const;
  /// The epochs at which the set of frozen parameters changes, and 0.
  std::set<int64_t> phases() const;
  /// Whether a batch norm that ever trains cannot work on a single sample.
  bool needs_two_samples() const;

  std::vector<Layer> layers;
  std::vector<optim::Parameter> parameters;
  std::set<std::string> unused;  ///< Parameters that no gradient reaches.
  std::map<std::string, bool> norm_needs_two_samples;
  nn::WeightsFiles weights_files;
  data::Rules rules;
  std::vector<Shape> loss_outputs;  ///< For each loss, the shape of one sample's output.
  std::set<graph::Precision> precisions;
};

}  // namespace trainer::engine
