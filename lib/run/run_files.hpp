#pragma once

#include "state/checkpoint_folder.hpp"

/// The names in a run directory, beside checkpoints/.
namespace trainer::run::run_files {

inline constexpr const char* lock = ".lock";
inline constexpr const char* config = "config.yaml";
inline constexpr const char* metrics = "metrics.jsonl";
inline constexpr const char* summary = "summary.json";
inline constexpr const char* val = "val.json";
inline constexpr const char* test = "test.json";
inline constexpr const char* profile = "profile.json";
inline constexpr const char* log = "train.log";
inline constexpr const char* tensorboard = "tensorboard";
inline constexpr const char* samples = "samples.jsonl";
inline constexpr const char* mlflow = ".mlflow";
inline constexpr const char* report = "report.html";
/// Marks a directory as a sweep's instead.
inline constexpr const char* sweep = state::sweep_file;

}  // namespace trainer::run::run_files
