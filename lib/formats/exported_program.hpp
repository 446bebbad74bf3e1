#pragma once

#include <map>
#include <optional>

#include "base/text.hpp"
#include "formats/torch_file.hpp"

namespace trainer::formats {

/// The graph in a .pt2 file from `torch.export.save`, as plain data. It is checked: each value is made once
/// and before it is read, and each tensor has an entry in `tensors`.
struct ExportedProgram {
  /// A tensor as it was when the example inputs were traced.
  struct Tensor {
    Shape shape;
    Shape strides;
    std::vector<bool> is_dynamic;  ///< For each axis, whether its size is a symbol, as the batch's is.
    DType dtype = DType::f32;      ///< f32 for all floats, i64 for all integers, or boolean.
  };

  struct Argument {
    enum class Kind {
      none,
      value,  ///< `text` names a tensor, or a number that an earlier node computed.
      integer,
      number,
      boolean,  ///< In `integer`.
      text,
      dtype,
      list,
      other  ///< A device, a layout, a memory format or anything else that does not change a result here.
    };

    Kind kind = Kind::none;
    std::string text;
    int64_t integer = 0;
    double number = 0;
    DType dtype = DType::f32;  ///< Widened as a tensor's is.
    std::vector<Argument> items;
  };

  struct Module {
    std::string path;  ///< As in `named_modules()`.
    std::string type;  ///< Its class's name, without the package.
  };

  struct Node {
    /// Such as `aten.add.Tensor`, `operator.mul` or `higher_order.cond`: without `torch.ops.` and leading
    /// underscores.
    std::string target;
    /// By the names of the operator's schema, in its order. Those left at their defaults may be missing.
    std::vector<std::pair<std::string, Argument>> arguments;
    /// The names of its results, with lists flattened. One that is None has an empty name.
    Strings results;
    std::vector<Module> modules;  ///< From the outermost, without the model itself.
    bool has_gradient = true;     ///< False under `torch.no_grad()`.
    bool allows_half = true;      ///< False under `torch.autocast(enabled=False)`.
  };

  /// A tensor that the model holds.
  struct State {
    std::string value;
    std::string name;  ///< Its path in the model, which is its key if it is in the state_dict.
    bool is_parameter = false;
    bool requires_grad = false;
    std::string tied_to;  ///< The name of an earlier one that is the same tensor; empty if there is none.
    /// For one that the state_dict lacks: a constant, or a buffer that is not persistent. Row-major.
    std::optional<HostTensor> constant;
  };

  /// A tensor that `forward` takes or returns.
  struct Port {
    /// The argument's name. For a result, its key in a dict or its position; those of nested ones are joined
    /// by dots.
    std::string name;
    std::string value;
  };

  std::vector<State> state;
  std::vector<Port> inputs;
  std::vector<Node> nodes;
  std::vector<Port> outputs;
  std::map<std::string, Tensor> tensors;  ///< By value.
};

/// Whether a file is one that `torch.export.save` wrote.
bool is_exported_archive(const Path& path);
/// Its state_dict.
StoredTensors read_exported_weights(const Path& path);
/// Everything else that it holds, as compact UTF-8 text, which checkpoints keep.
std::string read_exported_graph(const Path& path);
/// `source` names that text in errors.
ExportedProgram parse_exported_graph(std::string_view text, const std::string& source);

}  // namespace trainer::formats
