#pragma once

#include "formats/images/raster.hpp"
#include "predict/head.hpp"

namespace trainer::predict {

/// Whether each pixel of the head's output stands for one class.
bool gives_masks(const Head& head);

/// The likeliest class of each pixel.
formats::Mask mask_of(const Output& logits);
/// The same over the image as it was before the transforms. The logits are interpolated bilinearly, and a
/// pixel that was cropped away gets `unseen`.
formats::Mask mask_at_own_size(const Output& logits, const data::Placement& placement, uint16_t unseen);

}  // namespace trainer::predict
