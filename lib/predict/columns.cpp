#include "predict/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "formats/csv.hpp"

namespace trainer::predict {
namespace {

float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

void apply_softmax(std::vector<float>& logits) {
  const float largest = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (float& value : logits) sum += value = std::exp(value - largest);
  for (float& value : logits) value = static_cast<float>(value / sum);
}

std::string positive_names(const Head& head, std::span<const float> values, float threshold) {
  if (values.size() == 1) return name_of(head, values[0] > threshold ? 1 : 0);
  Strings names;
  for (size_t column = 0; column < values.size(); ++column) {
    if (values[column] > threshold) names.push_back(name_of(head, column));
  }
  return join(names, "|");
}

std::string number_cells(std::span<const float> values) {
  std::string cells;
  for (const float value : values) cells += fmt::format(",{}", value);
  return cells;
}

}  // namespace

std::string name_of(const Head& head, size_t column) {
  const int64_t width = element_count(head.shape);
  if (head.task == nn::Task::classification || head.target.is_multi_label || width == 1)
    return head.target.class_name(column);
  if (std::ssize(head.target.columns) == width) return head.target.columns[column];
  return (head.task == nn::Task::regression ? "prediction_" : "") + std::to_string(column);
}

std::string describe_output(const Head& head, std::span<const float> output) {
  if (head.task == nn::Task::binary_classification) return positive_names(head, output, 0);
  if (head.task == nn::Task::classification)
    return name_of(head, std::ranges::max_element(output) - output.begin());
  constexpr size_t most_shown = 4;
  return fmt::format("{:.6g}{}", fmt::join(output.first(std::min(output.size(), most_shown)), ", "),
                     output.size() > most_shown ? ", ..." : "");
}

std::string describe_label(const Head& head, std::span<const float> label) {
  if (head.task == nn::Task::binary_classification) return positive_names(head, label, 0.5F);
  if (head.task == nn::Task::regression || label.size() > 1) return describe_output(head, label);
  return label[0] < 0 ? fmt::format("{}", label[0]) : name_of(head, static_cast<size_t>(label[0]));
}

std::vector<float> probabilities_of(const Head& head, std::span<const float> logits) {
  std::vector<float> values(logits.begin(), logits.end());
  if (head.task == nn::Task::classification) {
    apply_softmax(values);
    return values;
  }
  if (values.size() == 1) values = {-values[0], values[0]};
  std::transform(values.begin(), values.end(), values.begin(), sigmoid);
  return values;
}

Strings column_names(const Head& head) {
  const int64_t width = element_count(head.shape);
  const bool is_regression = head.task == nn::Task::regression;
  Strings names;
  if (!is_regression || width == 1) names.emplace_back("prediction");
  const int64_t columns = width > 1 ? width : is_regression ? 0 : 2;
  for (int64_t column = 0; column < columns; ++column) names.push_back(name_of(head, column));
  return names;
}

std::string cells_of(const Head& head, std::span<const float> output) {
  if (head.task == nn::Task::regression) return number_cells(output);
  return ',' + formats::csv_cell(describe_output(head, output)) +
         number_cells(probabilities_of(head, output));
}

Strings label_column_names(const Head& head) {
  const int64_t width = element_count(head.shape);
  if (head.task != nn::Task::regression || width == 1) return {"label"};
  Strings names;
  for (int64_t column = 0; column < width; ++column)
    names.push_back("label_" + (std::ssize(head.target.columns) == width ? head.target.columns[column]
                                                                         : std::to_string(column)));
  return names;
}

std::string label_cells_of(const Head& head, std::span<const float> label) {
  return head.task == nn::Task::regression ? number_cells(label)
                                           : ',' + formats::csv_cell(describe_label(head, label));
}

}  // namespace trainer::predict
