#pragma once

#include <variant>

#include "exported/draws.hpp"
#include "exported/traced_tensor.hpp"
#include "formats/exported_program.hpp"
#include "nn/trace.hpp"

namespace trainer::exported {

using formats::ExportedProgram;
using Integers = std::vector<int64_t>;
using graph::require;

/// One of Python's numbers: a literal, or the result of arithmetic on sizes.
struct Number {
  double value = 0;
  DType dtype = DType::i64;  ///< i64, f32 or boolean.
};

/// What a name in the program stands for.
using Binding = std::variant<TracedTensor::Pointer, Number>;

/// An operator's results. A plain value is a new tensor.
struct Results : std::vector<Binding> {
  Results() = default;
  Results(Value value) { emplace_back(TracedTensor::of(value)); }  // NOLINT(google-explicit-constructor)
  Results(TracedTensor::Pointer tensor) {
    emplace_back(std::move(tensor));
  }                                                 // NOLINT(google-explicit-constructor)
  Results(Number number) { emplace_back(number); }  // NOLINT(google-explicit-constructor)
  explicit Results(const Values& values);
};

/// One run of a program through a graph.
struct Frame {
  /// An operator may leave out its last results, such as a pool's indices. Reading one is an error.
  const Binding& binding(const std::string& name) const;

  const ExportedProgram& program;
  nn::Scope scope;
  int64_t batch_size;
  bool training;
  std::map<std::string, Binding> bindings;
  /// The model's tensors, by their names in the program.
  std::map<std::string, const nn::Tensor*> state;
  Draws draws{program};
};

/// One node of the program, as its operator sees it. Arguments go by the names in ATen's schemas, and one
/// that is None counts as missing. A wrong kind of argument is an error, since the archive may be damaged.
class Call {
 public:
  Call(Frame& whole, const ExportedProgram::Node& node) : frame(whole), node_(node) {}

  graph::Graph& graph() const { return frame.scope.trace().graph; }
  bool has(std::string_view name) const;
  bool is_tensor(std::string_view name) const;

  TracedTensor::Pointer traced(std::string_view name) const { return traced(argument(name)); }
  Value tensor(std::string_view name) const { return value_of(traced(name)); }
  /// The first argument, which schemas call `self` or `input`.
  TracedTensor::Pointer traced_self() const;
  Value self() const { return value_of(traced_self()); }
  std::optional<Value> optional_tensor(std::string_view name) const;
  /// A list of tensors, in which some may be None.
  std::vector<std::optional<Value>> optional_tensors(std::string_view name) const;
  Values tensors(std::string_view name) const;
  /// A tensor, or a number as a tensor that promotes with `like` as PyTorch's scalars do.
  Value operand(std::string_view name, Value like) const;

  Number number(std::string_view name) const { return number(argument(name)); }
  double real(std::string_view name, double fallback) const {
    return has(name) ? number(name).value : fallback;
  }
  int64_t integer(std::string_view name) const { return integer(argument(name)); }
  int64_t integer(std::string_view name, int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
  }
  bool flag(std::string_view name, bool fallback = false) const { return real(name, fallback ? 1 : 0) != 0; }
  /// A lone integer is a list of one.
  Integers integers(std::string_view name, const Integers& fallback = {}) const;
  std::vector<double> reals(std::string_view name) const;
  std::string text(std::string_view name, const std::string& fallback = "") const;

  /// A tensor as it was when the program was exported.
  const ExportedProgram::Tensor& recorded(std::string_view name) const;
  const ExportedProgram::Tensor& recorded_result() const;
  /// Null if that result is no tensor.
  const ExportedProgram::Tensor* find_recorded_result(size_t index) const;
  /// Whether a node or the caller of `forward` uses it. This searches the whole program.
  bool is_result_read(size_t index) const;
  size_t result_count() const { return node_.results.size(); }

  /// The same call, with half-precision tensors read as fp32.
  Call widened() const;
  bool is_self_drawn(Draws::Kind kind) const;
  void mark_result(Draws::Kind kind) const { frame.draws.mark(node_, kind); }

  Results view(View how) const { return TracedTensor::view_of(traced_self(), std::move(how)); }

  Frame& frame;

 private:
  using Argument = ExportedProgram::Argument;

  Value value_of(const TracedTensor::Pointer& tensor) const;
  const Argument* find(std::string_view name) const;
  const Argument& argument(std::string_view name) const;
  TracedTensor::Pointer traced(const Argument& given) const;
  Number number(const Argument& given) const;
  int64_t integer(const Argument& given) const;

  const ExportedProgram::Node& node_;
  bool widens_ = false;
};

}  // namespace trainer::exported
