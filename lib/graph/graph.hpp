#pragma once

#include <deque>
#include <string>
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

using Values = std::vector<Value>;

/// The part of an update that a node belongs to.
enum class Stage { forward, backward, reduce, update };

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  Stage stage = Stage::forward;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  std::string_view name() const;
  bool overwrites_input() const;
};

/// Nodes in the order in which they run.
class Graph {
 public:
  /// For the nodes that are added from now on.
  void begin_stage(Stage stage) { stage_ = stage; }
  Values add(Op op, const Values& inputs = {});
  Value load(const Variable& variable) { return add(Load{variable})[0]; }
  void store(const Variable& variable, Value value, bool accumulate = false) {
    add(Store{variable, accumulate}, {value});
  }

  std::vector<Node>& nodes() { return nodes_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const TensorType& type(ValueId id) const { return types_[id]; }
  size_t value_count() const { return types_.size(); }

  /// For each value, how many node inputs read it.
  std::vector<int> use_counts() const;
  /// For each value, the index of the node that makes it.
  std::vector<size_t> producers() const;
  /// For each value, whether `root` is computed from it.
  std::vector<bool> ancestors(ValueId root) const;

 private:
  std::vector<Node> nodes_;
  Stage stage_ = Stage::forward;
  std::deque<TensorType> types_;  ///< A deque, so that references survive adding nodes.
};

/// A line for each node.
std::string listing(const Graph& graph);

/// Adds a node to its inputs' graph, and gives its first output.
Value emit(Op op, const Values& inputs);
Value reshape(Value x, const Shape& shape);
Value sum_to(Value x, const Shape& shape);
Value cast(Value x, DType dtype);
/// As they are if they agree in precision, and otherwise all in fp32.
Values promote(Values values);
Value operator+(Value a, Value b);
Value operator*(Value a, Value b);

}  // namespace trainer::graph
