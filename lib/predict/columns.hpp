#pragma once

#include "predict/head.hpp"

/// One head's part of the table that `predict` writes. Cells come with a comma before each.
namespace trainer::predict {

Strings column_names(const Head& head);
std::string cells_of(const Head& head, std::span<const float> output);

Strings label_column_names(const Head& head);
std::string label_cells_of(const Head& head, std::span<const float> label);

/// A class's name, the names of the positive labels, or the numbers.
std::string describe_output(const Head& head, std::span<const float> output);
std::string describe_label(const Head& head, std::span<const float> label);
/// Of a class, or of one of several values or labels.
std::string name_of(const Head& head, size_t column);
/// The probability of each class or label. One logit gives those of class 0 and class 1.
std::vector<float> probabilities_of(const Head& head, std::span<const float> logits);

}  // namespace trainer::predict
