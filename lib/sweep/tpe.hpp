#pragma once

#include "kernels/random.hpp"
#include "sweep/search.hpp"

namespace trainer::sweep {

/// The tree-structured Parzen estimator, over all parameters jointly: points drawn near the best trials, in
/// order of how much likelier they are among those than among the rest.
std::vector<Point> promising_points(const Space& space, std::vector<Observation> history,
                                    kernels::RandomStream& random);

}  // namespace trainer::sweep
