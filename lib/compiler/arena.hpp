#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace trainer::compiler {

/// Memory that is in use from the node at `first` to the one at `last`.
struct Allocation {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = SIZE_MAX;
};

struct Arena {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Places allocations, which must be in the order of their starts, so that those in use together do not
/// overlap.
Arena lay_out_arena(const std::vector<Allocation>& allocations);

}  // namespace trainer::compiler
