#pragma once

#include <optional>

#include "config/layering.hpp"
#include "data/mixing.hpp"
#include "data/splits.hpp"
#include "metrics/request.hpp"
#include "models/architecture.hpp"
#include "nn/loss.hpp"
#include "optim/loss_scale.hpp"
#include "optim/moving_average.hpp"
#include "optim/optimizer.hpp"
#include "optim/schedule.hpp"
#include "runtime/device_settings.hpp"

namespace trainer {

/// An interval in updates or in epochs. 0 means never.
struct Cadence {
  int64_t steps = 0;
  int64_t epochs = 0;

  /// `finished_epochs` is 0 unless the update ended an epoch.
  bool is_due(int64_t step, int64_t finished_epochs) const {
    return (steps > 0 && step % steps == 0) ||
           (epochs > 0 && finished_epochs > 0 && finished_epochs % epochs == 0);
  }
};

struct UpdateSettings {
  config::Place place;
  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  int64_t batch_size = 0;
  int64_t micro_batches = 0;
  bool chooses_batch_size = false;  ///< It is `auto`, and 1 until the memory plan has chosen.
  bool gradient_checkpointing = false;
  std::optional<double> max_memory;
  optim::Clipping clipping;
  std::optional<double> clip_local_value;
  bool sum_gradients = false;
  bool sync_batch_norm = false;
  graph::Precision precision{};
  std::optional<optim::LossScale> loss_scale;
  bool optimize = true;
  bool reproducible = false;
  data::Mixing mixing;
  std::optional<optim::AverageDecay> ema_decay;
  std::optional<double> max_seconds;
  std::optional<int64_t> patience;  ///< For early stopping.

  int64_t global_batch_size() const { return batch_size * micro_batches; }
};

struct EvalSettings {
  Cadence cadence;
  int64_t batch_size = 0;
  bool has_own_batch_size = false;
  std::vector<metrics::Request> metrics;  ///< Those of `eval.metrics`, and those that monitors name.
};

struct CheckpointSettings {
  Cadence cadence;
  double every_minutes = 0;
  std::optional<int64_t> keep;
  optim::Monitor monitor;  ///< Its metric is empty where the task is to choose it.
};

struct MlflowSettings {
  std::string uri;
  std::string experiment;

  bool operator==(const MlflowSettings&) const = default;
};

struct LogSettings {
  config::Place place;
  int64_t every_steps = 0;
  Strings prompts;
  int64_t sample_tokens = 64;
  std::optional<MlflowSettings> mlflow;
};

/// A whole config, typed.
struct Settings {
  uint64_t seed;
  runtime::DeviceSettings device;
  Path output_dir;
  models::Architecture model;
  tokenizer::TokenizerPointer tokenizer;  ///< The config's, or else the model's. It may be null.
  data::Splits data;
  std::vector<nn::Loss> losses;
  optim::Settings optimizer;
  optim::Schedule schedule;
  UpdateSettings train;
  EvalSettings eval;
  CheckpointSettings checkpoint;
  LogSettings log;

  /// Cuts the same update into other micro-batches, so it must divide the global batch size.
  void set_batch_size(int64_t batch_size);
};

config::Layers new_layers(const std::vector<Path>& files = {}, const Strings& overrides = {});

void allow_top_level_keys(const config::Section& root);

/// Also normalises `tree` into the resolved config, which gives the same settings on any number of ranks.
/// Files that are not among the `attachments` yet are read and added.
Settings parse_settings(config::Node& tree, int ranks, config::Attachments& attachments);

}  // namespace trainer
