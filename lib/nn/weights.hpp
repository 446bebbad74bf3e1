#pragma once

#include "formats/safetensors.hpp"
#include "formats/torch_file.hpp"
#include "hub/location.hpp"
#include "nn/tensors.hpp"

namespace trainer::nn {

/// The prefix of the model's tensor names in a checkpoint.
inline constexpr std::string_view checkpoint_prefix = "model.";

/// Values by the names of their tensors. Each is read from its file only when it is called.
using LazyTensors = std::map<std::string, std::function<HostTensor()>>;

/// The file or the Transformers folder that a layer starts from.
class WeightsFile {
 public:
  /// How the files of a family of models differ from the model.
  struct Conventions {
    std::function<void(formats::StoredTensors&)> rename;
    Strings optional;  ///< Globs of tensors that start fresh if the file has none of their shape.
    Strings spare;     ///< Tensors that the model may well not use.
  };

  /// From a `weights` key.
  explicit WeightsFile(const config::Value& value);
  /// From the `path` of a pretrained model.
  WeightsFile(const config::Value& path, Conventions conventions);

  const hub::Location& location() const { return location_; }
  const config::Place& place() const { return place_; }

  /// Adds the file's values for the tensors of the layer at `layer_prefix`, replacing any that are there. It
  /// leaves out those that have a base. This object and `tensors` must outlive the values.
  void read_into(LazyTensors& values, const Tensors& tensors, const std::string& layer_prefix) const;
  /// Calls `take` for each tensor that has this file as its base.
  void read_as_base(const Tensors& tensors, const std::string& layer_prefix,
                    const std::function<void(const Tensor&, HostTensor)>& take) const;

 private:
  struct Skip {
    std::string glob;
    config::Place place;
  };

  /// The file's tensors under the model's names.
  formats::StoredTensors open() const;
  /// Checks the shape at once.
  std::function<HostTensor()> reader_of(const formats::StoredTensor& stored, const std::string& name,
                                        const Tensor& tensor) const;
  bool starts_fresh(const formats::StoredTensors& file, const std::string& name, const Tensor& tensor) const;
  void report_unused(Strings unused) const;
  bool skips(const std::string& name) const;
  void check_skips(const Strings& names) const;

  config::Place place_;
  hub::Location location_;
  std::string prefix_;
  std::vector<Skip> skips_;
  std::optional<Conventions> conventions_;
};

/// Each with its layer's prefix, outermost layer first.
using WeightsFiles = std::vector<std::pair<std::string, WeightsFile>>;

/// What the files give. An inner layer's file overrides an outer one's.
LazyTensors open_weights(const WeightsFiles& files, const Tensors& tensors);

/// The pretrained model under a layer's adapters. Checkpoints name it, and do not hold its tensors.
struct Base {
  std::string layer_prefix;
  WeightsFile file;
};

}  // namespace trainer::nn
