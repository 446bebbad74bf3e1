#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/functional.hpp"
#include "graph/precision.hpp"
#include "nn/tensors.hpp"
#include "nn/weights.hpp"

namespace trainer::nn {

using graph::Value;
using graph::Values;

class KeyValueCache;
class Lora;
class Scope;

/// A function from input values to an output value. Unlike an nn.Module it has no device, and it needs no
/// backward method.
struct Layer {
  std::string type;
  std::function<Value(const Scope&, const Values&)> apply;
  std::optional<graph::Precision> precision;  ///< Overrides its container's. Float inputs are cast to it.
  bool needs_input = true;  ///< If not, it reads nothing, or finds the data's inputs by itself.
};

struct Mode {
  bool training = false;
  bool sync_batch_norm = false;
  std::set<std::string> frozen;
  uint64_t seed = 0;
  graph::Variable dropout_position;
  graph::Precision precision{};
  int64_t samples_per_row = 0;     ///< Where rows are packed, and each of their samples has a class.
  KeyValueCache* cache = nullptr;  ///< While generating.
  bool optimize = true;            ///< Whether a fused op may stand in for the plain ones that a model names.
};

/// A pair of low-rank factors on a module's weight.
struct Adapter {
  enum class Kind { linear, transposed_linear, embedding };

  std::string module;
  Kind kind = Kind::linear;
  float scale = 1;

  std::string down_name() const {
    return dotted(module, kind == Kind::embedding ? "lora_embedding_A" : "lora_A.weight");
  }
  std::string up_name() const {
    return dotted(module, kind == Kind::embedding ? "lora_embedding_B" : "lora_B.weight");
  }
};

/// A batch norm whose weight and bias are both frozen uses its running statistics, and does not update them.
inline bool is_frozen_norm(const std::set<std::string>& frozen, const std::string& prefix) {
  return frozen.contains(dotted(prefix, "weight")) && frozen.contains(dotted(prefix, "bias"));
}

inline Value only_input(const Values& inputs) {
  graph::require(inputs.size() == 1, "takes one input, not {}; join them with add or concat", inputs.size());
  return inputs[0];
}

/// Records one pass of the model into a graph, with the layers, parameters and batch norms that it used.
struct Trace {
  struct Call {
    std::string path;
    std::string tensor_prefix;  ///< Differs from the path where a layer is shared.
    Layer layer;
    Value output;
  };

  /// A batch norm that takes its statistics from the batch.
  struct Norm {
    double momentum = 0;
    std::vector<graph::Variable> running;  ///< Mean, variance, batches tracked.
    Values statistics;                     ///< One for each time that the layer is applied.
    bool needs_two_samples = false;        ///< Each sample gives it only one value per channel.
  };

  /// An embedding's look-up. The data is checked against it, so that a bad id never reaches a kernel.
  struct IdUse {
    Value ids;
    int64_t num_embeddings = 0;
    std::string path;
  };

  Trace(graph::Graph& target, Tensors& model_tensors, Mode trace_mode)
      : graph(target), tensors(model_tensors), mode(std::move(trace_mode)) {}

  /// The layer that `name` means inside the container at `container`, if it has been applied.
  const Call* find_call(const std::string& container, const std::string& name) const;
  Strings names_within(const std::string& container) const;

  graph::Graph& graph;
  Tensors& tensors;
  Mode mode;
  std::vector<std::pair<std::string, Value>> inputs;  ///< The inputs from the data, by name.
  std::vector<Call> calls;                            ///< In the order in which they finished.
  std::map<std::string, size_t> call_indices;
  std::map<std::string, Value> parameters;
  std::map<std::string, Norm> norms;
  std::vector<IdUse> id_uses;
  std::vector<Adapter> adapters;
  Strings adaptable_modules;  ///< Within the layer with `lora` that is being applied.
  WeightsFiles weights_files;
  std::set<std::string> warnings;  ///< A model is traced many times, so only the first trace shows them.
  uint32_t dropout_streams = 0;
  std::set<graph::Precision> precisions{mode.precision};
};

/// A layer's place in the model.
class Scope {
 public:
  explicit Scope(Trace& trace)
      : trace_(&trace), precision_(trace.mode.precision), is_training_(trace.mode.training) {}

  Trace& trace() const { return *trace_; }
  const std::string& path() const { return path_; }
  const std::string& tensor_prefix() const { return tensor_prefix_; }

  graph::Precision precision() const { return precision_; }
  bool is_training() const { return is_training_; }
  /// Whether param groups freeze every parameter of the layer here.
  bool is_wholly_frozen() const;
  /// Null unless the layer here, or one around it, has `lora`.
  const Lora* lora() const { return lora_; }
  /// A name within this scope, as it is within that layer.
  std::string name_under_lora(const std::string& name) const;

  Scope operator/(const std::string& name) const;
  /// The same scope, but using another layer's tensors.
  Scope sharing(const std::string& tensor_prefix) const;
  /// The same scope, but with products in fp32 if they were in half precision.
  Scope without_half() const;
  /// The same scope, with dropout off and batch norms on their running statistics.
  Scope in_evaluation() const;
  Scope with_lora(const Lora& lora) const;
  /// The same scope, with a file that holds the tensors which LoRA freezes.
  Scope with_base(const WeightsFile& file) const;

  /// Applies a layer here, and records the call for the config keys `inputs` and `shares`, and for the dry
  /// run.
  Value call(const Layer& layer, const Values& inputs) const;

  /// Gives the layer here a weights file to start from, unless it shares another layer's tensors.
  void start_from(const WeightsFile& weights) const;
  /// The same, for values that any `weights` around this layer replace.
  void start_from_unless_replaced(const WeightsFile& weights) const;
  /// Records a part of the layer here, so that `inputs`, `output` and the dry run can name it.
  void record(const std::string& name, const std::string& type, Value output) const;

  const Tensor& declare(const std::string& name, Role role, const TensorType& type,
                        Initializer initializer) const;
  /// A frozen weight may be bf16.
  Value parameter(const std::string& name, Role role, const TensorType& type, Initializer initializer) const;
  /// A factor of an adapter, by its full name.
  Value adapter(const std::string& name, const TensorType& type, Initializer initializer) const;

 private:
  Value load(const Tensor& tensor) const;

  Trace* trace_;
  graph::Precision precision_;
  bool is_training_;
  std::string path_;
  std::string tensor_prefix_;
  const Lora* lora_ = nullptr;
  std::string lora_prefix_;
  std::shared_ptr<const Base> base_;
};

}  // namespace trainer::nn
