#pragma once

#include "engine/batch_feeder.hpp"

namespace trainer::engine {

/// The parameters with two axes that are neither an embedding's table nor the weight of an output layer.
std::set<std::string> find_hidden_matrices(const Forward& forward);

}  // namespace trainer::engine
