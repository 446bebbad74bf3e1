#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

inline const std::string output_layer_name = "lm_head";

/// How to read the files that any version of Transformers wrote for any of the family's classes.
nn::WeightsFile::Conventions file_conventions(const Family& family, bool ties_embedding);

}  // namespace trainer::models
