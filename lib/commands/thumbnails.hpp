#pragma once

#include "data/dataset.hpp"

/// Small pictures of samples, for a report.
namespace trainer::commands {

/// The position of the first input that is a grey or RGB image.
std::optional<size_t> find_picture(const data::BatchSpec& spec);
/// That input of one sample, with any `normalize` undone.
formats::Pixels thumbnail_of_input(const data::Dataset& dataset, const data::Batch& batch, int64_t position);
/// A colour for each class.
formats::Pixels thumbnail_of_mask(const data::Image& classes);

}  // namespace trainer::commands
