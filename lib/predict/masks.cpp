#include "predict/masks.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/predictions.hpp"

namespace trainer::predict {
namespace {

/// Where a pixel of the image lies among the logits, along one axis.
struct LogitPosition {
  bool is_seen;
  int64_t before;
  int64_t after;
  float fraction;
};

std::vector<LogitPosition> positions_along(size_t axis, const data::Placement& placement, int64_t length) {
  std::vector<LogitPosition> positions;
  for (int64_t pixel = 0; pixel < placement.own_size[axis]; ++pixel) {
    const double share = (static_cast<double>(pixel) + 0.5 - placement.corner[axis]) / placement.size[axis];
    const double at =
        std::clamp(share * static_cast<double>(length) - 0.5, 0.0, static_cast<double>(length - 1));
    const auto before = static_cast<int64_t>(at);
    positions.push_back({share >= 0 && share <= 1, before, std::min(before + 1, length - 1),
                         static_cast<float>(at - std::floor(at))});
  }
  return positions;
}

/// A single logit stands for class 1, against a class 0 whose logit is 0.
void choose_classes(std::span<const float> logits, int64_t channels, uint16_t* classes) {
  if (channels == 1) {
    std::ranges::transform(logits, classes, [](float logit) { return logit > 0 ? 1 : 0; });
  } else {
    std::ranges::copy(metrics::likeliest_classes(logits, 1, channels), classes);
  }
}

}  // namespace

bool gives_masks(const Head& head) {
  if (head.shape.size() != 3 || element_count(head.shape) == head.shape[0]) return false;
  return head.task == nn::Task::classification
             ? head.shape[0] <= UINT16_MAX
             : head.task == nn::Task::binary_classification && head.shape[0] == 1;
}

formats::Mask mask_of(const Output& logits) {
  formats::Mask mask(logits.shape[1], logits.shape[2], 1);
  choose_classes(logits.values, logits.shape[0], mask.values.data());
  return mask;
}

formats::Mask mask_at_own_size(const Output& logits, const data::Placement& placement, uint16_t unseen) {
  const Shape& shape = logits.shape;
  formats::Mask mask(placement.own_size[0], placement.own_size[1], 1);
  const std::vector<LogitPosition> rows = positions_along(0, placement, shape[1]);
  const std::vector<LogitPosition> columns = positions_along(1, placement, shape[2]);
  std::vector<float> line(shape[0] * mask.width);
  for (int64_t y = 0; y < mask.height; ++y) {
    for (int64_t c = 0; c < shape[0]; ++c) {
      const float* above = &logits.values[(c * shape[1] + rows[y].before) * shape[2]];
      const float* below = &logits.values[(c * shape[1] + rows[y].after) * shape[2]];
      std::ranges::transform(columns, &line[c * mask.width], [&](const LogitPosition& x) {
        return std::lerp(std::lerp(above[x.before], above[x.after], x.fraction),
                         std::lerp(below[x.before], below[x.after], x.fraction), rows[y].fraction);
      });
    }
    choose_classes(line, shape[0], mask.at(y));
    for (int64_t x = 0; x < mask.width; ++x) {
      if (!rows[y].is_seen || !columns[x].is_seen) *mask.at(y, x) = unseen;
    }
  }
  return mask;
}

}  // namespace trainer::predict
