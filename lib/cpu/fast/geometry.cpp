#include "cpu/fast/geometry.hpp"

#include <numeric>
#include <optional>

namespace trainer::cpu {
namespace {

/// Groups the positions along one axis into runs. `steps` gives the step fields, which are the same in every
/// run. source_of(position, tap) returns nullopt for padding.
template <class SourceOf>
std::vector<Run> find_runs(int64_t positions, int64_t taps, const Run& steps, const SourceOf& source_of) {
  std::vector<Run> runs;
  for (int64_t start = 0; start < std::min(steps.step, positions); ++start) {
    for (int64_t position = start; position < positions; position += steps.step) {
      Run run = steps;
      run.first = position;
      run.count = 1;
      for (int64_t tap = taps; tap-- > 0;) {
        const std::optional<int64_t> source = source_of(position, tap);
        if (!source) continue;
        ++run.taps;
        run.first_tap = tap;
        run.source = *source;
      }
      if (position > start && runs.back().first_tap == run.first_tap && runs.back().taps == run.taps) {
        ++runs.back().count;
      } else {
        runs.push_back(run);
      }
    }
  }
  return runs;
}

std::optional<int64_t> if_within(int64_t position, int64_t size) {
  return position >= 0 && position < size ? std::optional(position) : std::nullopt;
}

}  // namespace

Run Run::within(Range positions) const {
  const auto count_before = [this](int64_t position) {
    return std::min(count, ceil_div(std::max<int64_t>(0, position - first), step));
  };
  const int64_t skipped = count_before(positions.first);
  Run part = *this;
  part.first += skipped * step;
  part.source += skipped * source_step;
  part.count = count_before(positions.end()) - skipped;
  return part;
}

std::vector<Run> Geometry::output_runs(size_t axis) const {
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const Run steps{.step = 1, .tap_step = 1, .source_step = stride, .source_tap_step = dilation};
  return find_runs(y.size[axis], window.size[axis], steps, [&](int64_t position, int64_t tap) {
    return if_within(position * stride + tap * dilation - window.padding[axis], x.size[axis]);
  });
}

std::vector<Run> Geometry::input_runs(size_t axis) const {
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t common = std::gcd(stride, dilation);
  const Run steps{
      .step = stride, .tap_step = stride / common, .source_step = 1, .source_tap_step = -dilation / common};
  return find_runs(x.size[axis], window.size[axis], steps, [&](int64_t position, int64_t tap) {
    const int64_t distance = position + window.padding[axis] - tap * dilation;
    return distance % stride == 0 ? if_within(distance / stride, y.size[axis]) : std::nullopt;
  });
}

std::vector<Run> Geometry::tap_runs(size_t axis) const {
  std::vector<Run> runs(window.size[axis]);
  for (const Run& outputs : output_runs(axis)) {
    for (int64_t i = 0; i < outputs.taps; ++i) {
      Run& run = runs[outputs.first_tap + i];
      if (run.count == 0) {
        run = outputs;
        run.source += i * outputs.source_tap_step;
      } else {
        run.count += outputs.count;
      }
    }
  }
  for (int64_t tap = 0; tap < std::ssize(runs); ++tap) {
    runs[tap].first_tap = tap;
    runs[tap].taps = 1;
  }
  return runs;
}

int64_t Geometry::unpadded_taps() const {
  int64_t total = x.count;
  for (size_t axis = 0; axis < 2; ++axis) {
    int64_t along = 0;
    for (const Run& run : output_runs(axis)) along += run.count * run.taps;
    total *= along;
  }
  return total;
}

}  // namespace trainer::cpu
