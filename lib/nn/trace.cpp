#include "nn/trace.hpp"

#include "nn/lora.hpp"

namespace trainer::nn {

const Trace::Call* Trace::find_call(const std::string& container, const std::string& name) const {
  const auto found = call_indices.find(dotted(container, name));
  return found == call_indices.end() ? nullptr : &calls[found->second];
}

Strings Trace::names_within(const std::string& container) const {
  const std::string prefix = container.empty() ? "" : container + ".";
  Strings names;
  for (const Call& call : calls) {
    if (call.path.starts_with(prefix) && call.path != container)
      names.push_back(call.path.substr(prefix.size()));
  }
  return names;
}

Scope Scope::operator/(const std::string& name) const {
  Scope child = *this;
  child.path_ = dotted(path_, name);
  child.tensor_prefix_ = dotted(tensor_prefix_, name);
  return child;
}

Scope Scope::sharing(const std::string& tensor_prefix) const {
  Scope shared = *this;
  shared.tensor_prefix_ = tensor_prefix;
  return shared;
}

Scope Scope::without_half() const {
  Scope wide = *this;
  if (is_half(dtype_of(precision_))) wide.precision_ = graph::Precision::fp32;
  return wide;
}

Scope Scope::in_evaluation() const {
  Scope evaluating = *this;
  evaluating.is_training_ = false;
  return evaluating;
}

Scope Scope::with_lora(const Lora& lora) const {
  Scope adapted = *this;
  adapted.lora_ = &lora;
  adapted.lora_prefix_ = tensor_prefix_;
  return adapted;
}

Scope Scope::with_base(const WeightsFile& file) const {
  Scope based = *this;
  based.base_ = std::make_shared<const Base>(Base{tensor_prefix_, file});
  return based;
}

std::string Scope::name_under_lora(const std::string& name) const {
  const std::string full_name = dotted(tensor_prefix_, name);
  if (full_name == lora_prefix_) return "";
  return full_name.starts_with(lora_prefix_ + ".") ? full_name.substr(lora_prefix_.size() + 1) : full_name;
}

bool Scope::is_wholly_frozen() const {
  const std::string prefix = tensor_prefix_.empty() ? "" : tensor_prefix_ + ".";
  bool has_parameters = false;
  for (const Tensor& tensor : trace_->tensors.all()) {
    if (!tensor.is_parameter() || !tensor.name.starts_with(prefix)) continue;
    if (!trace_->mode.frozen.contains(tensor.name)) return false;
    has_parameters = true;
  }
  return has_parameters;
}

Value Scope::call(const Layer& layer, const Values& inputs) const {
  constexpr size_t max_calls = 20'000;
  Scope inner = *this;
  Values operands = inputs;
  std::string outer_scope = trace_->graph.enter_scope(path_);
  if (layer.precision) {
    inner.precision_ = *layer.precision;
    trace_->precisions.insert(inner.precision_);
    for (Value& operand : operands) {
      if (is_floating(operand.type().dtype)) operand = cast(operand, dtype_of(inner.precision_));
    }
  }
  const Value output = layer.apply(inner, operands);
  trace_->graph.enter_scope(std::move(outer_scope));
  graph::require(trace_->calls.size() < max_calls, "the model expands past the limit of {} layers",
                 max_calls);
  trace_->call_indices[path_] = trace_->calls.size();
  trace_->calls.push_back({path_, tensor_prefix_, layer, output});
  return output;
}

void Scope::start_from(const WeightsFile& weights) const {
  if (path_ == tensor_prefix_) trace_->weights_files.emplace_back(tensor_prefix_, weights);
}

void Scope::start_from_unless_replaced(const WeightsFile& weights) const {
  if (path_ == tensor_prefix_)
    trace_->weights_files.emplace(trace_->weights_files.begin(), tensor_prefix_, weights);
}

void Scope::record(const std::string& name, const std::string& type, Value output) const {
  const Scope part = *this / name;
  const auto refuse_sharing = [](const Scope& /*scope*/, const Values& /*inputs*/) -> Value {
    throw ShapeError("this part of a model cannot be applied on its own");
  };
  trace_->call_indices[part.path_] = trace_->calls.size();
  trace_->calls.push_back({part.path_, part.tensor_prefix_, {type, refuse_sharing}, output});
}

const Tensor& Scope::declare(const std::string& name, Role role, const TensorType& type,
                             Initializer initializer) const {
  const std::string full_name = dotted(tensor_prefix_, name);
  if (lora_ == nullptr || role == Role::statistic || role == Role::fixed ||
      lora_->saves(name_under_lora(name)))
    return trace_->tensors.declare(full_name, role, type, initializer);
  return trace_->tensors.declare(full_name, role, lora_->stores_bf16() ? type.with_dtype(DType::bf16) : type,
                                 initializer, {.is_frozen = true, .base = base_});
}

Value Scope::parameter(const std::string& name, Role role, const TensorType& type,
                       Initializer initializer) const {
  const Value value = load(declare(name, role, type, initializer));
  // Products and look-ups take bf16 as it is.
  return role == Role::weight ? value : cast(value, type.dtype);
}

Value Scope::adapter(const std::string& name, const TensorType& type, Initializer initializer) const {
  return load(trace_->tensors.declare(name, Role::weight, type, initializer, {.is_adapter = true}));
}

// One value for all uses, so that the gradients of a shared layer add up.
Value Scope::load(const Tensor& tensor) const {
  if (!trace_->parameters.contains(tensor.name))
    trace_->parameters[tensor.name] = trace_->graph.load(tensor.variable);
  return trace_->parameters.at(tensor.name);
}

}  // namespace trainer::nn
