#include "exported/call.hpp"

#include <cmath>

#include "exported/functions.hpp"

namespace trainer::exported {

using Kind = ExportedProgram::Argument::Kind;

Results::Results(const Values& values) {
  for (const Value value : values) emplace_back(TracedTensor::of(value));
}

const Binding& Frame::binding(const std::string& name) const {
  const auto found = bindings.find(name);
  require(found != bindings.end(), "it reads {}, a further result of an operator, which is not supported",
          name);
  return found->second;
}

Call Call::widened() const {
  Call wide = *this;
  wide.widens_ = true;
  return wide;
}

Value Call::value_of(const TracedTensor::Pointer& tensor) const {
  const Value value = tensor->value();
  return widens_ && is_half(value.type().dtype) ? cast(value, DType::f32) : value;
}

bool Call::is_self_drawn(Draws::Kind kind) const {
  return !node_.arguments.empty() && frame.draws.kind_of(node_.arguments[0].second.text) == kind;
}

const Call::Argument* Call::find(std::string_view name) const {
  for (const auto& [key, given] : node_.arguments) {
    if (key == name && given.kind != Kind::none) return &given;
  }
  return nullptr;
}

const Call::Argument& Call::argument(std::string_view name) const {
  const Argument* given = find(name);
  if (given == nullptr) throw ShapeError(fmt::format("it lacks the argument {}", name));
  return *given;
}

bool Call::has(std::string_view name) const { return find(name) != nullptr; }

bool Call::is_tensor(std::string_view name) const {
  const Argument* given = find(name);
  return given != nullptr && given->kind == Kind::value &&
         std::holds_alternative<TracedTensor::Pointer>(frame.binding(given->text));
}

TracedTensor::Pointer Call::traced(const Argument& given) const {
  const auto* tensor =
      given.kind == Kind::value ? std::get_if<TracedTensor::Pointer>(&frame.binding(given.text)) : nullptr;
  if (tensor == nullptr) throw ShapeError("an argument should be a tensor");
  return *tensor;
}

TracedTensor::Pointer Call::traced_self() const {
  require(!node_.arguments.empty(), "it has no arguments");
  return traced(node_.arguments[0].second);
}

std::optional<Value> Call::optional_tensor(std::string_view name) const {
  return has(name) ? std::optional(tensor(name)) : std::nullopt;
}

std::vector<std::optional<Value>> Call::optional_tensors(std::string_view name) const {
  std::vector<std::optional<Value>> values;
  for (const Argument& item : argument(name).items)
    values.push_back(item.kind == Kind::none ? std::nullopt : std::optional(traced(item)->value()));
  return values;
}

Values Call::tensors(std::string_view name) const {
  Values values;
  for (const Argument& item : argument(name).items) values.push_back(traced(item)->value());
  require(!values.empty(), "{} is empty", name);
  return values;
}

Value Call::operand(std::string_view name, Value like) const {
  if (is_tensor(name)) return tensor(name);
  const Number given = number(name);
  const DType own = like.type().dtype;
  if (!is_floating(own)) return full(graph(), {}, given.value, given.dtype);
  const bool overflows = std::isfinite(given.value) && std::abs(given.value) > largest_finite(own);
  return full(graph(), {}, given.value, overflows ? DType::f32 : own);
}

Number Call::number(const Argument& given) const {
  if (given.kind == Kind::number) return {given.number, DType::f32};
  if (given.kind == Kind::integer || given.kind == Kind::boolean)
    return {static_cast<double>(given.integer), given.kind == Kind::integer ? DType::i64 : DType::boolean};
  const auto* computed =
      given.kind == Kind::value ? std::get_if<Number>(&frame.binding(given.text)) : nullptr;
  if (computed == nullptr) throw ShapeError("an argument should be a number");
  return *computed;
}

// The end of an open slice is the largest int64. Nothing real comes near this bound, and sums within it
// cannot overflow.
int64_t Call::integer(const Argument& given) const {
  constexpr double bound = 0x1p40;
  const double value = number(given).value;
  require(value == std::floor(value), "an argument should be an integer");
  return static_cast<int64_t>(std::clamp(value, -bound, bound));
}

Integers Call::integers(std::string_view name, const Integers& fallback) const {
  if (!has(name)) return fallback;
  if (argument(name).kind != Kind::list) return {integer(name)};
  Integers values;
  for (const Argument& item : argument(name).items) values.push_back(integer(item));
  return values.empty() ? fallback : values;
}

std::vector<double> Call::reals(std::string_view name) const {
  std::vector<double> values;
  for (const Argument& item : argument(name).items) values.push_back(number(item).value);
  return values;
}

std::string Call::text(std::string_view name, const std::string& fallback) const {
  return has(name) && argument(name).kind == Kind::text ? argument(name).text : fallback;
}

const ExportedProgram::Tensor& Call::recorded(std::string_view name) const {
  const auto found = frame.program.tensors.find(argument(name).text);
  require(found != frame.program.tensors.end(), "{} should be a tensor", name);
  return found->second;
}

const ExportedProgram::Tensor& Call::recorded_result() const {
  const ExportedProgram::Tensor* tensor = find_recorded_result(0);
  if (tensor == nullptr) throw ShapeError("its result should be a tensor");
  return *tensor;
}

const ExportedProgram::Tensor* Call::find_recorded_result(size_t index) const {
  if (index >= result_count()) return nullptr;
  const auto found = frame.program.tensors.find(node_.results[index]);
  return found == frame.program.tensors.end() ? nullptr : &found->second;
}

bool Call::is_result_read(size_t index) const {
  if (index >= result_count()) return false;
  const std::string& name = node_.results[index];
  const auto names_it = [&](const Argument& given) {
    return given.kind == Kind::value && given.text == name;
  };
  for (const ExportedProgram::Node& node : frame.program.nodes) {
    for (const auto& [key, given] : node.arguments) {
      if (names_it(given) || std::any_of(given.items.begin(), given.items.end(), names_it)) return true;
    }
  }
  return std::any_of(frame.program.outputs.begin(), frame.program.outputs.end(),
                     [&](const auto& port) { return port.value == name; });
}

}  // namespace trainer::exported
