#include "state/state_dict.hpp"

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

StateDict::StateDict(TensorTransfer transfer, const nn::Tensors& model, const optim::MovingAverage* average,
                     const optim::Optimizer* optimizer)
    : transfer_(transfer), model_(model) {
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
  return entries_.emplace_back(Entry{kind, std::move(name), variable});
}

void StateDict::upload(const graph::Variable& variable, HostTensor value) const {
  transfer_.write(variable, contiguous(std::move(value), variable.type.layout));
}

void StateDict::initialize(const nn::LazyTensors& given, uint64_t seed) const {
  HostTensor start;
  for (const Entry& entry : entries_) {
    if (entry.tensor == nullptr || entry.tensor->is_tied) continue;
    if (entry.kind == Entry::Kind::model) {
      start = {};  // Otherwise two tensors would be in memory.
      const auto read = given.find(entry.tensor->name);
      start = contiguous(read != given.end() ? read->second() : entry.tensor->initial_value(seed),
                         entry.variable.type.layout);
    }
    transfer_.write(entry.variable, start);
  }
}

void StateDict::check(const formats::SafetensorsFile& checkpoint) const {
  for (const Entry& entry : entries_) {
    if (entry.kind == Entry::Kind::model) check_stored(checkpoint, entry.name, entry.variable.type.shape);
  }
}

void StateDict::load(const formats::SafetensorsFile& checkpoint, bool averaged) const {
  check(checkpoint);
  for (const Entry& entry : entries_) {
    if (entry.kind == Entry::Kind::model) {
      load(entry, checkpoint, key_in(checkpoint, entry.tensor->name, averaged));
    } else if (entry.kind == Entry::Kind::average) {
      load(entry, checkpoint, key_in(checkpoint, entry.tensor->name, /*averaged=*/true));
    } else if (entry.steps && checkpoint.entries().contains(entry.name)) {
      // SGD stores no step count, and only asks whether it has stepped before. Adam's count is loaded over
      // this.
      HostTensor one(entry.steps->type);
      one.as<int64_t>()[0] = 1;
      upload(*entry.steps, std::move(one));
      load(entry, checkpoint, entry.name);
    }
  }
}

void StateDict::load(const Entry& entry, const formats::SafetensorsFile& checkpoint,
                     const std::string& name) const {
  check_stored(checkpoint, name, entry.variable.type.shape);
  upload(entry.variable, checkpoint.read(name, entry.variable.type.dtype));
}

Bases StateDict::load_bases(const Bases& recorded) const {
  return read_bases(model_, recorded, [this](const nn::Tensor& tensor, HostTensor value) {
    upload(tensor.variable, std::move(value));
  });
}

bool StateDict::is_saved(const Entry& entry) const {
  bool saved = entry.kind != Entry::Kind::base && entry.kind != Entry::Kind::unsaved_steps;
  if (saved && entry.steps)
    transfer_.read(*entry.steps, [&](const HostTensor& steps) { saved = steps.as<int64_t>()[0] != 0; });
  return saved;
}

formats::TensorSource StateDict::source() const {
  formats::TensorSource tensors;
  std::map<std::string, const Entry*> by_name;
  for (const Entry& entry : entries_) {
    if (!is_saved(entry)) continue;
    tensors.types[entry.name] = entry.variable.type.with_layout({});
    by_name[entry.name] = &entry;
  }
  tensors.read = [this, by_name](const std::string& name, const formats::TensorSource::Take& take) {
    const Entry& entry = *by_name.at(name);
    transfer_.read(entry.variable, [&](const HostTensor& part) {
      if (!(entry.tensor != nullptr ? entry.tensor->can_hold(part) : all_finite(part))) throw NotFinite(name);
      take({reinterpret_cast<const char*>(part.data.data()), part.data.size()});
    });
  };
  return tensors;
}

formats::NamedTensors StateDict::snapshot() const {
  const formats::TensorSource tensors = source();
  formats::NamedTensors copies;
  for (const auto& [name, type] : tensors.types) {
    auto* end = reinterpret_cast<char*>(copies.emplace(name, type).first->second.data.data());
    tensors.read(name, [&end](std::string_view bytes) { end += bytes.copy(end, bytes.size()); });
  }
  return copies;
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
