#pragma once

#include "formats/exported_program.hpp"
#include "nn/loss.hpp"

/// Models and losses from `torch.export`, as the config's `type: exported`.
namespace trainer::exported {

class ExportedModel {
 public:
  /// Reads the graph at the key `path`. Refuses one that cannot be trained, with all its unsupported
  /// operators.
  explicit ExportedModel(const config::Section& keys);

  /// The arguments of `forward`, with the tensors that they were when it was exported.
  std::vector<std::pair<std::string, formats::ExportedProgram::Tensor>> arguments() const;
  bool has_convolutions() const;

  /// The layer gives the first result, and each result is also recorded under its name. If it is not given a
  /// tensor for each argument, it takes the data's inputs by name.
  nn::Layer as_layer() const;
  /// Reads the key `task`.
  nn::CustomLoss as_loss(const config::Section& keys) const;

 private:
  nn::WeightsFile file_;
  std::shared_ptr<const formats::ExportedProgram> program_;
};

/// What `trainer inspect` prints of a .pt2 file.
std::string describe_archive(const Path& path);

}  // namespace trainer::exported
