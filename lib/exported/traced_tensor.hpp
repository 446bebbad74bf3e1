#pragma once

#include <functional>
#include <memory>

#include "graph/functional.hpp"

namespace trainer::exported {

using graph::Value;
using graph::Values;

/// How a view follows from the tensor that it shows.
struct View {
  std::function<Value(Value whole)> read;
  /// Gives `whole` with the view's elements replaced. Empty if the view cannot be written to.
  std::function<Value(Value whole, Value part)> write;
};

/// As `detach()` gives: it has no gradient, and a write through it leaves the whole its own.
View detached_view();

/// A PyTorch tensor, which in-place operators can change and views can share. Our graphs never change a
/// value. So a write makes a new value for the whole tensor, and each of its views is read again when it is
/// next used.
class TracedTensor {
 public:
  using Pointer = std::shared_ptr<TracedTensor>;

  /// Where a tensor's memory comes from, if not from an operator.
  struct Origin {
    std::string state;      ///< Its name in the model.
    bool is_input = false;  ///< It is an argument of `forward`.
  };

  static Pointer of(Value value, Origin origin);
  static Pointer of(Value value) { return of(value, {}); }
  static Pointer view_of(const Pointer& whole, View view);

  Value value();
  void assign(Value value);

  const Origin& origin() const { return memory_->origin; }
  bool shares_memory_with(const TracedTensor& other) const { return memory_ == other.memory_; }
  /// Whether it has all the elements of one of the model's inputs, unchanged.
  bool is_whole_input();

 private:
  struct Memory {
    Origin origin;
    int64_t elements = 0;
    int64_t writes = 0;
  };

  std::shared_ptr<Memory> memory_;
  Pointer whole_;  ///< Null unless this is a view.
  View view_;
  int depth_ = 0;
  Value value_;
  int64_t writes_seen_ = 0;
};

}  // namespace trainer::exported
