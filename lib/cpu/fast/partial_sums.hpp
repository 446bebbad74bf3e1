#pragma once

#include "cpu/lowering_context.hpp"
#include "cpu/parallel.hpp"

namespace trainer::cpu {

/// A tensor that is a sum, of which each thread accumulates its own part.
class PartialSums {
 public:
  PartialSums(LoweringContext& context, const Operand& result, int parts)
      : result_(result),
        parts_(parts),
        stride_(static_cast<int64_t>(graph::aligned(result.type.bytes()) / sizeof(float))),
        others_(context.scratch((parts - 1) * stride_ * sizeof(float))) {}

  const Operand& result() const { return result_; }
  int parts() const { return parts_; }

  /// Calls add(part, own) on each thread, where `own` starts as zeros, and then adds the parts in order.
  template <class Add>
  void add_up(const Add& add) const {
    on_each_thread(parts_, [&](int part) {
      float* const own = part == 0 ? result_.as() : others_.as() + (part - 1) * stride_;
      std::fill_n(own, result_.type.elements(), 0.0F);
      add(part, own);
    });
    add_others();
  }

 private:
  void add_others() const {
    const int64_t size = result_.type.elements();
    for_each_part(size, part_count(size, parts_ - 1),
                  [total = result_.as(), others = others_.as(), count = parts_ - 1, stride = stride_](
                      int /*part*/, int64_t begin, int64_t end) {
                    for (int other = 0; other < count; ++other)
                      for_each_lane(end - begin, [&](int64_t i) {
                        total[begin + i] += others[other * stride + begin + i];
                      });
                  });
  }

  Operand result_;
  int parts_;
  int64_t stride_;
  Operand others_;
};

}  // namespace trainer::cpu
