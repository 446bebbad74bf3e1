#pragma once

#include "train/training_plan.hpp"

/// Describes the run before it starts.
namespace trainer::train {

/// The few lines that start every run.
Strings overview(engine::Job& job, const TrainingPlan& plan);

/// What `--dry-run` adds: every layer with its shape, and every tensor with its settings.
std::string layer_and_tensor_tables(const engine::Job& job);

}  // namespace trainer::train
