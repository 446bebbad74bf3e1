#pragma once

#include "formats/safetensors.hpp"
#include "run/resolved_config.hpp"

/// The folders that Transformers and PEFT open.
namespace trainer::commands {

struct FolderExport {
  Path folder;
  const Settings& settings;
  const data::DatasetMetadata& metadata;
  std::string transforms;  ///< As JSON.
};

/// Refuses a model that has no such folder, and a folder whose files must not be replaced.
void check_folder_export(const FolderExport& target, bool is_adapter);
/// `tensors` are the whole model, with any adapters merged.
void write_transformers_folder(const FolderExport& target, const formats::NamedTensors& tensors);
/// `tensors` are those that were trained.
void write_adapter_folder(const FolderExport& target, formats::NamedTensors tensors,
                          const std::vector<nn::Adapter>& adapters);

}  // namespace trainer::commands
