#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "graph/op.hpp"

namespace trainer::graph {

class Graph;

/// Stays valid as passes move, replace and drop nodes.
using ValueId = size_t;
using ValueIds = std::vector<ValueId>;

/// A handle on one output of a node.
class Value {
 public:
  Value() = default;
  Value(Graph& graph, ValueId id) : graph_(&graph), id_(id) {}

  Graph& graph() const { return *graph_; }
  ValueId id() const { return id_; }
  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }

 private:
  Graph* graph_ = nullptr;
  ValueId id_ = 0;
};

/// The part of an update that a node belongs to.
enum class Stage { forward, backward, reduce, update };

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  Stage stage = Stage::forward;
  std::string scope;  ///< The path of the layer that it belongs to, in the backward pass too; empty for none.

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  /// The op's name. For a table-driven op such as Unary, this is the name of its row, such as "relu".
  std::string name() const;
  /// What the op declares; graph/ops/common.hpp explains each.
  bool is_view() const;
  bool overwrites_input() const;
  bool sums_over_inputs() const;
  size_t required_outputs() const;
  Writes writes() const;
};

/// Nodes in the order in which they run.
class Graph {
 public:
  /// These two apply to the nodes that are added from now on.
  void begin_stage(Stage stage) { stage_ = stage; }
  /// Returns the previous scope.
  std::string enter_scope(std::string scope) { return std::exchange(scope_, std::move(scope)); }
  /// Gives the nodes that are added next the stage and scope of `node`. Passes call it before they rewrite a
  /// node.
  void continue_from(const Node& node);

  Values add(Op op, const Values& inputs = {});
  Value load(const Variable& variable) { return add(Load{variable})[0]; }
  /// The value may have another shape with as many elements, and any layout.
  void store(const Variable& variable, Value value, bool accumulate = false);

  std::vector<Node>& nodes() { return nodes_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const TensorType& type(ValueId id) const { return types_[id]; }
  Types types(const ValueIds& ids) const;
  /// A value's layout has no meaning until the compiler has assigned it.
  void set_layout(ValueId id, Layout layout) { types_[id].layout = std::move(layout); }
  size_t value_count() const { return types_.size(); }

  /// For each value, how many node inputs read it.
  std::vector<int> use_counts() const;
  /// For each value, the index of the node that makes it.
  std::vector<size_t> producers() const;
  /// For each value, whether any of `roots` is computed from it.
  std::vector<bool> ancestors(const ValueIds& roots) const;

 private:
  std::vector<Node> nodes_;
  Stage stage_ = Stage::forward;
  std::string scope_;
  std::deque<TensorType> types_;  ///< A deque, so that references survive adding nodes.
};

/// A line for each node.
std::string listing(const Graph& graph);

/// Adds a node to its inputs' graph, and returns its first output.
Value emit(Op op, const Values& inputs);

}  // namespace trainer::graph
