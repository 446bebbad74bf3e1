#pragma once

#include <optional>

#include "formats/safetensors.hpp"
#include "nn/weights.hpp"
#include "optim/moving_average.hpp"
#include "optim/optimizer.hpp"
#include "state/bases.hpp"
#include "state/tensor_transfer.hpp"

namespace trainer::state {

/// Something that training changes has become NaN or infinite, and must not be saved.
class NotFinite : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The tensors that a checkpoint holds, by their names in it. It owns no data: it says where each tensor lies
/// on the devices, and moves them one at a time between there and the first rank.
class StateDict {
 public:
  /// `average` and `optimizer` may be null.
  StateDict(TensorTransfer transfer, const nn::Tensors& model, const optim::MovingAverage* average,
            const optim::Optimizer* optimizer);

  /// Refuses a file that lacks a tensor of the model, or has it in another shape.
  void check(const formats::SafetensorsFile& checkpoint) const;
  /// Collective. The methods below work only within `work`.
  void on_first(const std::function<void()>& work) const { transfer_.on_first(work); }

  /// Starts the model and its average from `given`, which has the model's own names, and from the seed where
  /// that has no value. Optimizer state is allocated as zeros, and stays so.
  void initialize(const nn::LazyTensors& given, uint64_t seed) const;
  /// The file must have the whole model. An average that it lacks starts from the weights, and a parameter
  /// without optimizer state starts fresh, as in PyTorch. With `averaged` the model gets the file's moving
  /// average, if it has one.
  void load(const formats::SafetensorsFile& checkpoint, bool averaged = false) const;
  /// Loads the tensors that neither of those two does. `recorded` is as for `read_bases`.
  Bases load_bases(const Bases& recorded) const;
  /// What a checkpoint would hold now. Reading it may throw NotFinite.
  formats::TensorSource source() const;
  /// A copy of that on the host, which can be written while training goes on.
  formats::NamedTensors snapshot() const;

 private:
  struct Entry {
    enum class Kind { model, base, average, optimizer, unsaved_steps };

    Kind kind;
    std::string name;
    graph::Variable variable;
    /// For the model and its average.
    const nn::Tensor* tensor = nullptr;
    /// For optimizer state: its parameter's step count. While that is 0 the state does not exist, as in
    /// PyTorch.
    std::optional<graph::Variable> steps;
  };

  Entry& add(Entry::Kind kind, std::string name, const graph::Variable& variable);
  void load(const Entry& entry, const formats::SafetensorsFile& checkpoint, const std::string& name) const;
  void upload(const graph::Variable& variable, HostTensor value) const;
  bool is_saved(const Entry& entry) const;

  TensorTransfer transfer_;
  const nn::Tensors& model_;
  /// An average follows the model's tensor, and a step count follows the rest of its parameter's state.
  std::vector<Entry> entries_;
};

bool has_average(const formats::SafetensorsFile& checkpoint);
/// A checkpoint's model, under the model's own names and in the dtypes of the file. `averaged` is as for
/// `load`.
formats::NamedTensors read_model(const formats::SafetensorsFile& checkpoint, bool averaged);

}  // namespace trainer::state
