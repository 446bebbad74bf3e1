#pragma once

#include <optional>

#include "comm/communicator.hpp"
#include "formats/safetensors.hpp"
#include "nn/tensors.hpp"
#include "optim/moving_average.hpp"
#include "optim/optimizer.hpp"
#include "runtime/backend.hpp"
#include "state/bases.hpp"

namespace trainer::state {

/// The tensors that a checkpoint holds, by their names in it. It owns no data: it says where each tensor lies
/// on the device, and moves them one at a time between there, the files and the other ranks.
class StateDict {
 public:
  /// `average` and `optimizer` may be null.
  StateDict(runtime::Backend& backend, const nn::Tensors& model, const optim::MovingAverage* average,
            const optim::Optimizer* optimizer);

  /// Starts the model and its average from `given`, which has the model's own names, and from the seed where
  /// that has no value. Optimizer state is allocated as zeros, and stays so.
  void initialize(formats::NamedTensors given, uint64_t seed) const;
  /// The file must have the whole model. An average that it lacks starts from the weights, and a parameter
  /// without optimizer state starts fresh, as in PyTorch. With `averaged` the model gets the file's moving
  /// average, if it has one.
  void load(const formats::SafetensorsFile& checkpoint, bool averaged = false) const;
  /// Loads the tensors that neither of those two does. `recorded` is as for `read_bases`.
  Bases load_bases(const Bases& recorded) const;
  /// Collective: copies the first rank's tensors to the others.
  void broadcast(comm::Communicator& world) const;
  /// A copy on the host of what a checkpoint would hold now, which can be written while training goes on.
  formats::NamedTensors snapshot() const;
  /// Whether all that training changes is finite in such a copy.
  bool is_finite(const formats::NamedTensors& snapshot) const;

 private:
  struct Entry {
    enum class Kind { model, base, average, optimizer, unsaved_steps };

    Kind kind;
    std::string name;
    /// The whole tensor, as files have it.
    TensorType type;
    /// The part of it that this rank holds. Every rank holds all of it, in the layout that the kernels want.
    graph::Variable slice;
    /// For the model and its average.
    const nn::Tensor* tensor = nullptr;
    /// For optimizer state: its parameter's step count. While that is 0 the state does not exist, as in
    /// PyTorch.
    std::optional<graph::Variable> steps;
  };

  Entry& add(Entry::Kind kind, std::string name, const graph::Variable& variable);
  void load(const Entry& entry, const formats::SafetensorsFile& checkpoint, const std::string& name) const;

  runtime::Backend& backend_;
  const nn::Tensors& model_;
  /// An average follows the model's tensor, and a step count follows the rest of its parameter's state.
  std::vector<Entry> entries_;
};

bool has_average(const formats::SafetensorsFile& checkpoint);
/// A checkpoint's model, under the model's own names and in the dtypes of the file. `averaged` is as for
/// `load`.
formats::NamedTensors read_model(const formats::SafetensorsFile& checkpoint, bool averaged);

}  // namespace trainer::state
