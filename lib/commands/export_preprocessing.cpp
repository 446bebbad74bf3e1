#include "commands/export_preprocessing.hpp"

#include "base/contains.hpp"

namespace trainer::commands {
namespace {

using graph::Value;

/// `values` has one for all of axis 1, or one for each of its elements.
Value along_channels(Value like, const std::vector<double>& values) {
  Shape shape(like.type().rank(), 1);
  shape[1] = std::ssize(values);
  return constant(like.graph(), shape, values, DType::f32);
}

Value normalized(Value x, const data::Normalization& by) {
  return (x - along_channels(x, by.means)) / along_channels(x, by.deviations);
}

/// A gap is NaN, which is the only value that differs from itself.
Value with_gaps_filled(Value x, const std::vector<double>& fills) {
  const Value is_given = cast(binary(graph::Binary::Kind::eq, x, x), DType::f32);
  return binary(graph::Binary::Kind::masked, x, is_given) + (-is_given + 1) * along_channels(x, fills);
}

}  // namespace

Preprocessing::Preprocessing(const data::Splits& splits, const data::DatasetMetadata& metadata)
    : splits_(splits), metadata_(metadata), pixel_inputs_(metadata.pixel_inputs.value_or(Strings())) {
  if (metadata.pixel_inputs || !metadata.features.empty()) return;
  if (!splits.source_of("train").list)
    refuse(
        "the checkpoint does not record whether its arrays hold bytes, which --preprocess must know; train "
        "it for one more step");
  pixel_inputs_ = names_of(metadata.inputs);
}

Value Preprocessing::apply(size_t input, Value raw) const {
  if (metadata_.inputs[input].holds_ids()) return raw;
  Value x =
      contains(pixel_inputs_, metadata_.inputs[input].name) ? raw / along_channels(raw, {UINT8_MAX}) : raw;
  if (const data::Missing missing = splits_.missing(splits_.exemplar()); missing != data::Missing::error) {
    const std::vector<double>& fills = missing == data::Missing::median ? metadata_.medians : metadata_.means;
    if (fills.empty()) refuse("missing: the run did not record the values that would fill the gaps");
    x = with_gaps_filled(x, fills);
  }
  if (splits_.standardizes()) x = normalized(x, {metadata_.means, metadata_.deviations});
  for (const data::TransformStep& step : splits_.transforms_of(splits_.exemplar())) {
    if (step.normalization && contains(step.choose_inputs(metadata_.inputs), input))
      x = normalized(x, *step.normalization);
  }
  return x;
}

}  // namespace trainer::commands
