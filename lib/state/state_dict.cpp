#include "state/state_dict.hpp"

#include <algorithm>

#include "nn/weights.hpp"

namespace trainer::state {
namespace {

constexpr const char* average_prefix = "ema.";

std::string model_key(const std::string& name) { return std::string(nn::checkpoint_prefix) + name; }

/// The file's name for a tensor of the model, or for its average if that is wanted and there.
std::string key_in(const formats::SafetensorsFile& checkpoint, const std::string& name, bool averaged) {
  return averaged && checkpoint.entries().contains(average_prefix + name) ? average_prefix + name
                                                                          : model_key(name);
}

void check_stored(const formats::SafetensorsFile& checkpoint, const std::string& name, const Shape& needed) {
  const auto stored = checkpoint.entries().find(name);
  if (stored == checkpoint.entries().end()) refuse("{} lacks {}", checkpoint.path().string(), name);
  if (stored->second.shape != needed) {
    refuse("{}: {} is {}, but these settings and data need {}", checkpoint.path().string(), name,
           to_string(stored->second.shape), to_string(needed));
  }
}

}  // namespace

StateDict::StateDict(runtime::Backend& backend, const nn::Tensors& model, const optim::MovingAverage* average,
                     const optim::Optimizer* optimizer)
    : backend_(backend), model_(model) {
  for (const nn::Tensor& tensor : model.all()) {
    if (tensor.lora.base) {
      add(Entry::Kind::base, model_key(tensor.name), tensor.variable);
      continue;
    }
    add(Entry::Kind::model, model_key(tensor.name), tensor.variable).tensor = &tensor;
    if (average != nullptr)
      add(Entry::Kind::average, average_prefix + tensor.name, average->of(tensor.variable)).tensor = &tensor;
  }
  if (optimizer == nullptr) return;
  for (const optim::Optimizer::Trained& trained : optimizer->trained()) {
    const std::string prefix = fmt::format("optimizer.{}.", trained.parameter.name);
    for (const optim::Optimizer::Slot& slot : trained.slots)
      add(Entry::Kind::optimizer, prefix + slot.name, slot.variable).steps = trained.steps;
    const auto kind = optimizer->stores_steps(trained) ? Entry::Kind::optimizer : Entry::Kind::unsaved_steps;
    add(kind, prefix + "step", trained.steps).steps = trained.steps;
  }
}

StateDict::Entry& StateDict::add(Entry::Kind kind, std::string name, const graph::Variable& variable) {
  const TensorType whole = variable.type.with_layout({});
  return entries_.emplace_back(Entry{kind, std::move(name), whole, variable});
}

void StateDict::initialize(formats::NamedTensors given, uint64_t seed) const {
  HostTensor start;
  for (const Entry& entry : entries_) {
    if (entry.tensor == nullptr || entry.tensor->is_tied) continue;
    if (entry.kind == Entry::Kind::model) {
      auto value = given.extract(entry.tensor->name);
      start = value ? std::move(value.mapped()) : entry.tensor->initial_value(seed);
    }
    backend_.upload(entry.slice, start);
  }
}

void StateDict::load(const formats::SafetensorsFile& checkpoint, bool averaged) const {
  for (const Entry& entry : entries_) {
    if (entry.kind == Entry::Kind::model) {
      check_stored(checkpoint, entry.name, entry.type.shape);
      load(entry, checkpoint, key_in(checkpoint, entry.tensor->name, averaged));
    } else if (entry.kind == Entry::Kind::average) {
      load(entry, checkpoint, key_in(checkpoint, entry.tensor->name, /*averaged=*/true));
    } else if (entry.steps && checkpoint.entries().contains(entry.name)) {
      // SGD stores no step count, and only asks whether it has stepped before. Adam's count is loaded over
      // this.
      backend_.set(*entry.steps, int64_t{1});
      load(entry, checkpoint, entry.name);
    }
  }
}

void StateDict::load(const Entry& entry, const formats::SafetensorsFile& checkpoint,
                     const std::string& name) const {
  check_stored(checkpoint, name, entry.type.shape);
  backend_.upload(entry.slice, checkpoint.read(name, entry.type.dtype));
}

Bases StateDict::load_bases(const Bases& recorded) const {
  return read_bases(model_, recorded, [this](const nn::Tensor& tensor, HostTensor value) {
    backend_.upload(tensor.variable, std::move(value));
  });
}

void StateDict::broadcast(comm::Communicator& world) const {
  if (world.size() == 1) return;
  for (const Entry& entry : entries_) {
    std::vector<std::byte> bytes(entry.slice.type.bytes());
    if (world.is_first()) backend_.read(entry.slice, bytes);
    world.broadcast(bytes);
    if (!world.is_first()) backend_.write(entry.slice, bytes);
  }
}

formats::NamedTensors StateDict::snapshot() const {
  formats::NamedTensors tensors;
  for (const Entry& entry : entries_) {
    if (entry.kind == Entry::Kind::base || entry.kind == Entry::Kind::unsaved_steps ||
        (entry.steps && backend_.get<int64_t>(*entry.steps) == 0))
      continue;
    tensors[entry.name] = backend_.download(entry.slice);
  }
  return tensors;
}

bool StateDict::is_finite(const formats::NamedTensors& snapshot) const {
  return std::ranges::all_of(entries_, [&](const Entry& entry) {
    const auto copy = snapshot.find(entry.name);
    if (copy == snapshot.end()) return true;
    return entry.tensor != nullptr ? entry.tensor->can_hold(copy->second) : all_finite(copy->second);
  });
}

bool has_average(const formats::SafetensorsFile& checkpoint) {
  const auto first = checkpoint.entries().lower_bound(average_prefix);
  return first != checkpoint.entries().end() && first->first.starts_with(average_prefix);
}

formats::NamedTensors read_model(const formats::SafetensorsFile& checkpoint, bool averaged) {
  formats::NamedTensors tensors;
  for (const auto& [key, entry] : checkpoint.entries()) {
    if (!key.starts_with(nn::checkpoint_prefix)) continue;
    const std::string name = key.substr(nn::checkpoint_prefix.size());
    tensors[name] = checkpoint.read(key_in(checkpoint, name, averaged), checkpoint.dtype_of(key));
  }
  return tensors;
}

}  // namespace trainer::state
