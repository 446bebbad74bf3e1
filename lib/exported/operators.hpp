#pragma once

#include "exported/functions.hpp"

/// The ATen operators that a program may use. Each file of operators/ has the rows for one family.
namespace trainer::exported {

using Operator = std::function<Results(const Call& call)>;

struct OperatorRow {
  /// Overloads, separated by spaces. `aten.` is left out, and so is `.default`. An in-place form, such as
  /// `add_.Tensor`, needs no row of its own.
  std::string_view names;
  Operator apply;
};

using OperatorRows = std::vector<OperatorRow>;

OperatorRows size_operators();
OperatorRows creation_operators();
OperatorRows random_operators();
OperatorRows elementwise_operators();
OperatorRows reduction_operators();
OperatorRows view_operators();
OperatorRows indexing_operators();
OperatorRows product_operators();
OperatorRows convolution_operators();
OperatorRows pooling_operators();
OperatorRows resampling_operators();
OperatorRows norm_operators();
OperatorRows recurrent_operators();
OperatorRows loss_operators();

/// For what `torch.autocast` runs in fp32, since half precision would overflow or lose too much.
inline Operator in_fp32(Operator apply) {
  return [apply = std::move(apply)](const Call& call) { return apply(call.widened()); };
}

struct FoundOperator {
  const Operator* apply = nullptr;  ///< Null if it is not supported.
  bool is_in_place = false;
};

FoundOperator find_operator(const std::string& target);

}  // namespace trainer::exported
