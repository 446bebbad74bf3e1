#pragma once

#include "optim/settings.hpp"

namespace trainer::optim {

/// Multiplies each lr by `decay` once for every layer above the parameter's own. As in timm, the layers are
/// the stem, each block and the head. They are found from the names, which are in the order of the model.
void decay_by_layer(double decay, std::vector<Parameter>& parameters);

}  // namespace trainer::optim
