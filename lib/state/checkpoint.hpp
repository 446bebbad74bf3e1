#pragma once

#include <string>

#include "base/error.hpp"
#include "config/attachments.hpp"
#include "data/metadata.hpp"
#include "formats/safetensors.hpp"
#include "state/bases.hpp"
#include "state/trainer_state.hpp"

namespace trainer::state {

inline constexpr int checkpoint_format_version = 1;

/// What a checkpoint records about its run, beside the progress. Configs are resolved YAML.
struct RunMetadata {
  std::string config;
  std::string first_config;  ///< As the run was first launched, for `--resume auto`.
  int first_ranks = 1;       ///< What `gradient_accumulation` was multiplied by then.
  data::DatasetMetadata dataset;
  config::Attachments attachments;  ///< Those of both configs.
  Bases bases;
};

/// Refuses attachments that a checkpoint's header might not have room for.
void check_attachments_size(const config::Attachments& attachments);

/// The file cannot be used, but an older checkpoint of the same run might be.
class DamagedCheckpoint : public InputError {
 public:
  using InputError::InputError;
};

struct Checkpoint {
  formats::SafetensorsFile file;
  RunMetadata run_metadata;
  TrainerState state;

  /// Verifies the checksum.
  static Checkpoint open(const Path& path);
  /// Reads only the metadata, and returns nothing if that is unreadable.
  static std::optional<int64_t> peek_step(const Path& path);
  static bool is_intact(const Path& path);
  static void write(const Path& path, const formats::TensorSource& tensors, const RunMetadata& run_metadata,
                    const TrainerState& state);
};

/// What `trainer inspect` prints.
std::string describe(const Checkpoint& checkpoint);

}  // namespace trainer::state
