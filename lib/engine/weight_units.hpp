#pragma once

#include "engine/model_info.hpp"

namespace trainer::engine {

/// Groups the model's tensors into the units that sharding moves as one, in the order in which `forward`
/// reads them. Those that are never trained come last, so that gradients and optimizer state end before them.
std::vector<Strings> group_into_units(const nn::Tensors& tensors,
                                      const std::vector<optim::Parameter>& trained,
                                      const graph::Graph& forward);

}  // namespace trainer::engine
